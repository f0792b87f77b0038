"""What an agent or a person has to do."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Value

from reviews import limits
from reviews.actors import Actor
from reviews.models import CheckoutLock, Issue, Recovery, Status, Wake, live_run
from reviews.models.base import nobody
from reviews.models.issues import URGENCY, co_reviewed_by
from reviews.principals import Principal
from reviews.queries.graph import is_blocked, unresolved_blocker_ids
from reviews.queries.issues import Snapshot, snapshots_of, visible_issues
from reviews.sql import Slot, among, compiled

# Enough that runs claiming at once seldom exhaust the list.
CANDIDATES = 20
REVIEWS = 0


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


def inbox(actor: Actor, me: Principal, limit: int = limits.DEFAULT_PAGE) -> list[InboxRow]:
    """Reviews, then issues that name or need the agent, then work in progress, to do and blocked; each by urgency."""
    visible = visible_issues(actor)
    addressed = Wake.objects.filter(agent_id=me.id, reason__in=Wake.ADDRESSED).values("issue_id")
    assigned = visible.filter(me.is_in("assignee"))
    queues = [
        (REVIEWS, visible.filter(me.is_in("pinned"))),
        *([(REVIEWS, visible.filter(co_reviewed_by(me.id)))] if me.user_id else []),
        (1, visible.filter(id__in=addressed)),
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
    unconfirmed = Recovery.objects.filter(issue=OuterRef("pk"), status=Recovery.Status.OPEN, needs_confirmation=True)
    return Issue.objects.filter(~Exists(unconfirmed), hold=None, retry_at=None)


def _pool(company_id: Slot) -> QuerySet[Issue]:
    return _on_offer().filter(nobody("assignee"), ~is_blocked(), company_id=company_id, status=Status.TODO)


@compiled
def _head_of_pool(company_id: Slot) -> QuerySet[Issue, Any]:
    return _pool(company_id).order_by(URGENCY, "number").values_list("id")[:1]


def pool_is_empty(company_id: UUID) -> bool:
    return not _head_of_pool.rows(company_id)


@compiled
def _candidates(company_id: Slot, agent_id: Slot, excluding: Slot) -> QuerySet[Issue, Any]:
    in_own_hands = Exists(CheckoutLock.objects.filter(live_run("run__"), issue=OuterRef("pk"), run__agent_id=agent_id))
    may_work_on = ~Q(needed_reviewer_ids__contains=[agent_id])
    own = _on_offer().filter(may_work_on, ~is_blocked(), assignee_agent_id=agent_id)
    queues = [
        (REVIEWS, _on_offer().filter(~in_own_hands, pinned_agent_id=agent_id)),
        (1, own.filter(~in_own_hands, status=Status.IN_PROGRESS)),
        (2, own.filter(status=Status.TODO)),
        (2, _pool(company_id).filter(may_work_on)),
    ]
    return _ranked([(rank, issues.exclude(among("id", excluding))) for rank, issues in queues], CANDIDATES)


def candidates(company_id: UUID, agent_id: UUID, excluding: Collection[UUID]) -> list[UUID]:
    """What claim-next may hand out, best first: reviews, work with no live holder, then own or unassigned `todo`."""
    return [row[-1] for row in sorted(_candidates.rows(company_id, agent_id, list(excluding)), key=_place)]
