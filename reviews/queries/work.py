"""What an agent or a person has to do."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Value

from reviews import limits
from reviews.actors import Actor
from reviews.db.sql import Compiled, Slot, among, compiled
from reviews.models import CheckoutLock, Issue, StageType, Status, WaitReason, Wake, live_run
from reviews.models.base import nobody
from reviews.models.issues import URGENCY, co_reviewed_by
from reviews.models.waits import NEEDS_PERSON, ON_OFFER, stuck_for
from reviews.principals import Principal
from reviews.queries.graph import unresolved_blocker_ids
from reviews.queries.issues import Snapshot, snapshots_of, visible_issues
from reviews.queries.people import over_budget

# Enough that runs claiming at once seldom exhaust the list.
CANDIDATES = 20
REVIEWS = 0
WORK = "work"
# The waits that may have ended unnoticed, as when a lease lapses. The claim assesses those afresh.
_MAY_HAVE_ENDED = (WaitReason.RUN, WaitReason.AGENT_PAUSED, WaitReason.NO_AGENT, WaitReason.OVER_BUDGET)
MAY_BE_ON_OFFER = [*ON_OFFER, "", *(reason.value for reason in _MAY_HAVE_ENDED)]


@dataclass(frozen=True)
class InboxRow:
    snapshot: Snapshot
    unresolved_blocker_ids: list[UUID]
    # Oldest first.
    wakes: list[Wake]


def _ranked(queues: list[tuple[int, QuerySet[Issue]]], each: int) -> QuerySet[Issue, Any]:
    """The head of each queue, by urgency and then by age, as rows that `_place` puts in one order."""
    first, *rest = (
        issues.annotate(rank=Value(rank), urgency=URGENCY)
        .order_by("urgency", "opened_at" if rank == REVIEWS else "number")
        .values_list("rank", "urgency", "opened_at", "number", "id")[:each]
        for rank, issues in queues
    )
    return first.union(*rest, all=True)


def _place(row: tuple[Any, ...]) -> tuple[Any, ...]:
    rank, urgency, opened_at, number, _ = row
    return rank, urgency, opened_at if rank == REVIEWS else number


def needs(user_id: UUID | None) -> Q:
    """The issues that only this person can move, besides their own reviews and work."""
    return Q(waiting_user=user_id, waiting_reason__in=NEEDS_PERSON)


def inbox(actor: Actor, me: Principal, limit: int = limits.DEFAULT_PAGE) -> list[InboxRow]:
    """Reviews, then issues that name or need the caller, then work in progress, to do and blocked; each by urgency."""
    visible = visible_issues(actor)
    addressed = Wake.objects.filter(agent_id=me.id, reason__in=Wake.ADDRESSED).values("issue_id")
    assigned = visible.filter(me.is_in("assignee"))
    queues = [
        (REVIEWS, visible.filter(me.is_in("pinned"))),
        *([(REVIEWS, visible.filter(co_reviewed_by(me.id)))] if me.user_id else []),
        (1, visible.filter(flagged_user=me.id) if me.user_id else visible.filter(id__in=addressed)),
        *([(1, visible.filter(needs(me.id)))] if me.user_id else []),
        *(
            (rank, assigned.filter(status=status))
            for rank, status in enumerate((Status.IN_REVIEW, Status.IN_PROGRESS, Status.TODO, Status.BLOCKED), 2)
        ),
    ]
    ids = list(dict.fromkeys(row[-1] for row in sorted(_ranked(queues, limit), key=_place)))[:limit]
    wakes: dict[UUID, list[Wake]] = defaultdict(list)
    for wake in _wakes(me.id, ids):
        wakes[wake.issue_id].append(wake)
    blockers = unresolved_blocker_ids(ids)
    return [InboxRow(each, blockers[each.issue.id], wakes[each.issue.id]) for each in snapshots_of(ids)]


@compiled
def _wakes(agent_id: Slot, issue_ids: Slot) -> QuerySet[Wake]:
    return Wake.objects.filter(among("issue_id", issue_ids), agent_id=agent_id).order_by("created_at")


def _on_offer() -> QuerySet[Issue]:
    return Issue.objects.filter(waiting_reason__in=MAY_BE_ON_OFFER, hold=None).exclude(
        waiting_reason=WaitReason.LONG_OUTAGE
    )


def _pool(company_id: Slot) -> QuerySet[Issue]:
    return _on_offer().filter(nobody("assignee"), company_id=company_id, status=Status.TODO)


def _stuck(company_id: Slot, reason: WaitReason) -> QuerySet[Issue]:
    return Issue.objects.filter(stuck_for(reason), company_id=company_id)


@compiled
def _head_of_pool(company_id: Slot) -> QuerySet[Issue, Any]:
    head = _pool(company_id).order_by(URGENCY, "number").values_list("id")[:1]
    return head.union(_stuck(company_id, WaitReason.UNASSIGNED).values_list("id")[:1], all=True)


def pool_is_empty(company_id: UUID) -> bool:
    return not _head_of_pool.rows(company_id)


@cache
def _candidates(kinds: frozenset[str]) -> Compiled[Issue]:
    @compiled
    def query(company_id: Slot, agent_id: Slot, excluding: Slot) -> QuerySet[Issue, Any]:
        own_locks = CheckoutLock.objects.filter(live_run("run__"), issue=OuterRef("pk"), run__agent_id=agent_id)
        may_work_on = ~Q(needed_reviewer_ids__contains=[agent_id])
        own = _on_offer().filter(may_work_on, assignee_agent_id=agent_id)
        reviews = _on_offer().filter(~Exists(own_locks), pinned_agent_id=agent_id)
        if kinds != KINDS_OF_WORK:
            reviews = reviews.filter(stage__type__in=[type for type in StageType.values if kind_of_work(type) in kinds])
        work = [
            (1, own.filter(~Exists(own_locks), status=Status.IN_PROGRESS)),
            (2, own.filter(status=Status.TODO)),
            (2, _pool(company_id).filter(may_work_on)),
            (2, _stuck(company_id, WaitReason.UNASSIGNED).filter(may_work_on)),
        ]
        queues = [*([(REVIEWS, reviews)] if kinds - {WORK} else []), *(work if WORK in kinds else [])]
        # Last, in case the outage is this one issue's doing.
        its_own = Q(pinned_agent_id=agent_id) | Q(assignee_agent_id=agent_id)
        queues.append((3, _stuck(company_id, WaitReason.LONG_OUTAGE).filter(its_own)))
        # The claim would refuse each in turn.
        wanted = ~Q(among("id", excluding)) & ~Exists(over_budget().filter(id=agent_id))
        return _ranked([(rank, issues.filter(wanted)) for rank, issues in queues], CANDIDATES)

    return query


def kind_of_work(stage_type: str | None) -> str:
    return WORK if stage_type is None else StageType.REVIEW.value if stage_type == StageType.APPROVAL else stage_type


KINDS_OF_WORK = frozenset(map(kind_of_work, [None, *StageType.values]))


def candidates(
    company_id: UUID, agent_id: UUID, excluding: Collection[UUID], kinds: frozenset[str] = KINDS_OF_WORK
) -> list[UUID]:
    """What claim-next may hand out, best first: reviews, work with no live holder, then own or unassigned `todo`."""
    return [row[-1] for row in sorted(_candidates(kinds).rows(company_id, agent_id, list(excluding)), key=_place)]
