"""Reading what issues wait for, one at a time and for a whole company."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q

from reviews.models import CLOSED, OPEN, Agent, Issue, Run, Status, WaitReason, live_run
from reviews.models.waits import STUCK
from reviews.queries.issues import Snapshot, snapshots_of

# Shown for the moment between a change, such as the end of a run, and the sweep that follows it.
REASSESSING = "reassessing"
SUMMARIES = {**dict(WaitReason.choices), REASSESSING: "it is about to be looked at again"}
FOR_ITS_AGENT = (WaitReason.OFFERED, WaitReason.BACK_OFF, WaitReason.OUTAGE)


@dataclass(frozen=True)
class Waiting:
    reason: str
    since: datetime
    agent_id: UUID | None = None
    user_id: UUID | None = None
    detail: str = ""

    @property
    def summary(self) -> str:
        return str(SUMMARIES[self.reason])


def wait_in(snapshot: Snapshot) -> Waiting | None:
    issue, holder, reason = snapshot.issue, snapshot.holder, snapshot.issue.waiting_reason
    if issue.status in CLOSED:
        return None
    since = issue.waiting_since or issue.updated_at
    if not reason or (reason == WaitReason.RUN and not holder):
        return Waiting(REASSESSING, since)
    if reason == WaitReason.RUN and holder:
        return Waiting(reason, snapshot.lock.locked_at or since, holder.agent_id)
    agent_id = (issue.pinned_agent_id or issue.assignee_agent_id) if reason in FOR_ITS_AGENT else None
    return Waiting(reason, since, agent_id, issue.waiting_user_id, issue.waiting_detail)


@dataclass(frozen=True)
class Section:
    count: int
    # The longest waiting.
    issues: list[Snapshot]


@dataclass(frozen=True)
class Overview:
    running: Section
    waiting: Section
    stuck: Section
    backlog: int
    # Active agents that have issues on offer, and no live run to take them.
    absent: list[Agent]


def overview(company_id: UUID, limit: int) -> Overview:
    issues = Issue.objects.filter(company=company_id, status__in=[each for each in OPEN if each != Status.BACKLOG])
    running, stuck = Q(waiting_reason=WaitReason.RUN), Q(waiting_reason__in=STUCK)
    parts = {"running": running, "waiting": ~running & ~stuck, "stuck": stuck}
    counts = issues.aggregate(**{name: Count("id", filter=part) for name, part in parts.items()})

    def section(name: str) -> Section:
        ids = issues.filter(parts[name]).order_by("waiting_since", "number").values_list("id", flat=True)[:limit]
        return Section(counts[name], snapshots_of(list(ids)))

    offered = issues.filter(waiting_reason__in=[WaitReason.OFFERED, WaitReason.BACK_OFF])
    has_offer = Exists(offered.filter(assignee_agent=OuterRef("pk"))) | Exists(
        offered.filter(pinned_agent=OuterRef("pk"))
    )
    agents = Agent.objects.filter(has_offer, company=company_id, status=Agent.Status.ACTIVE).order_by("name")
    absent = agents.exclude(id__in=Run.objects.filter(live_run(), company=company_id).values("agent"))
    backlog = Issue.objects.filter(company=company_id, status=Status.BACKLOG).count()
    return Overview(section("running"), section("waiting"), section("stuck"), backlog, list(absent))
