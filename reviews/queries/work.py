"""What an agent or a person has to do."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Value

from reviews import limits
from reviews.actors import Actor
from reviews.models import CheckoutLock, Issue, Recovery, Status, Wake, live_run
from reviews.models.base import nobody
from reviews.models.issues import URGENCY
from reviews.principals import Principal
from reviews.queries.graph import is_blocked, unresolved_blockers
from reviews.queries.issues import Snapshot, snapshots, visible_issues, with_holders

# Enough that runs claiming at once seldom exhaust the list.
CANDIDATES = 20


@dataclass(frozen=True)
class InboxRow:
    snapshot: Snapshot
    unresolved_blocker_ids: list[UUID]
    # Oldest first.
    wakes: list[Wake]


def inbox(actor: Actor, me: Principal, limit: int = limits.DEFAULT_PAGE) -> list[InboxRow]:
    """Reviews, then issues that name or need the agent, then work in progress, to do and blocked; each by urgency."""
    visible = visible_issues(actor)
    assigned = visible.filter(me.is_in("assignee"))
    parts = [
        visible.filter(me.is_in("pinned")).order_by(URGENCY, "opened_at"),
        *(
            assigned.filter(status=status).order_by(URGENCY, "number")
            for status in (Status.IN_REVIEW, Status.IN_PROGRESS, Status.TODO, Status.BLOCKED)
        ),
    ]
    if me.agent_id:
        addressed = Wake.objects.filter(agent_id=me.id, reason__in=Wake.ADDRESSED).values("issue_id")
        parts.insert(1, visible.filter(id__in=addressed).order_by(URGENCY, "number"))
    ids: dict[UUID, None] = {}
    for part in parts:
        if len(ids) < limit:
            ids |= dict.fromkeys(part.values_list("id", flat=True)[:limit])
    wanted = list(ids)[:limit]

    blockers: dict[UUID, list[UUID]] = defaultdict(list)
    for blocker in unresolved_blockers().filter(issue_id__in=wanted):
        blockers[blocker.issue_id].append(blocker.blocked_by_id)
    wakes: dict[UUID, list[Wake]] = defaultdict(list)
    for wake in Wake.objects.filter(agent_id=me.id, issue_id__in=wanted).order_by("created_at"):
        wakes[wake.issue_id].append(wake)
    found = {snapshot.issue.id: snapshot for snapshot in snapshots(with_holders(Issue.objects.filter(id__in=wanted)))}
    return [InboxRow(found[id], blockers[id], wakes[id]) for id in wanted]


def _on_offer() -> QuerySet[Issue]:
    unconfirmed = Recovery.objects.filter(issue=OuterRef("pk"), status=Recovery.Status.OPEN, needs_confirmation=True)
    return Issue.objects.filter(~Exists(unconfirmed), hold=None, retry_at=None)


def _pool(company_id: UUID) -> QuerySet[Issue]:
    return _on_offer().filter(nobody("assignee"), ~is_blocked(), company_id=company_id, status=Status.TODO)


def pool_is_empty(company_id: UUID) -> bool:
    return not _pool(company_id).exists()


def candidates(company_id: UUID, agent_id: UUID, excluding: Collection[UUID]) -> list[UUID]:
    """What claim-next may hand out, best first: reviews, work with no live holder, then own or unassigned `todo`."""
    in_own_hands = Exists(CheckoutLock.objects.filter(live_run("run__"), issue=OuterRef("pk"), run__agent_id=agent_id))
    may_work_on = ~Q(needed_reviewer_ids__contains=[agent_id])
    own = _on_offer().filter(may_work_on, ~is_blocked(), assignee_agent_id=agent_id)
    queues = [
        (0, _on_offer().filter(~in_own_hands, pinned_agent_id=agent_id), "opened_at"),
        (1, own.filter(~in_own_hands, status=Status.IN_PROGRESS), "number"),
        (2, own.filter(status=Status.TODO), "number"),
        (2, _pool(company_id).filter(may_work_on), "number"),
    ]
    first, *rest = (
        issues.exclude(id__in=excluding)
        .annotate(rank=Value(rank), urgency=URGENCY)
        .order_by("urgency", age)
        .values_list("rank", "urgency", "opened_at", "number", "id")[:CANDIDATES]
        for rank, issues, age in queues
    )
    return [row[-1] for row in sorted(first.union(*rest, all=True))]
