"""The issues that the sweep has to look at. Each question reads a partial index."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from reviews import db
from reviews.db.sql import Slot, among, compiled
from reviews.models import Agent, Issue, Status, WaitReason
from reviews.models.base import nobody
from reviews.models.issues import UNASSESSED
from reviews.models.people import OVER_BUDGET
from reviews.models.waits import ON_OFFER, stuck_for
from reviews.queries.people import deciding_members

# Of each kind, so that a flood of one kind delays the others by one batch at most.
BATCH = 500
FOR_AN_AGENT = [*ON_OFFER, WaitReason.BACK_OFF.value]
AT_WORK = [Status.TODO, Status.IN_PROGRESS]


def stalled_ids(outage_patience: timedelta) -> list[UUID]:
    """Those whose time has come, and those whose wait no longer fits the team."""
    idle = Agent.objects.filter(Q(status=Agent.Status.PAUSED) | OVER_BUDGET).values_list("id", "company", "status")
    paused = [id for id, _, status in idle if status == Agent.Status.PAUSED]
    spent = [id for id, _, status in idle if status == Agent.Status.ACTIVE]
    companies = list({company for _, company, _ in idle})
    return list(dict.fromkeys(_stalled.column(paused, spent, companies, db.now() - outage_patience)))


@compiled
def _stalled(paused: Slot, spent: Slot, their_companies: Slot, long_ago: Slot) -> QuerySet[Issue, Any]:
    active = Agent.objects.filter(company=OuterRef("company"), status=Agent.Status.ACTIVE)
    allowed = active.exclude(among("id", OuterRef("needed_reviewer_ids")))
    has_agent, has_taker = Exists(allowed), Exists(allowed.exclude(among("id", spent)))
    unheld: list[Q] = [
        Q(deadline_at__lte=Now(), open_question_ids=[]),
        Q(retry_at__lte=Now()),
        Q(outage_since__lte=long_ago, waiting_reason=WaitReason.OUTAGE),
        Q(among("pinned_agent", paused), pinned_agent__isnull=False),
        _has_left("pinned_user"),
        _has_left("flagged_user"),
        Q(among("assignee_agent", paused), status__in=AT_WORK, waiting_reason__in=ON_OFFER),
        Q(
            nobody("assignee"),
            ~has_taker,
            among("company", their_companies),
            status=Status.TODO,
            waiting_reason__in=FOR_AN_AGENT,
        ),
        stuck_for(WaitReason.AGENT_PAUSED) & ~Q(among("assignee_agent", paused)),
        stuck_for(WaitReason.NO_AGENT) & Q(has_agent),
        stuck_for(WaitReason.ASSIGNEE_LEFT) & Q(_still_decides("assignee_user")),
        *_at_odds_with_budgets(spent, has_agent, has_taker),
    ]
    held_or_not = [UNASSESSED, _has_left("waiting_user")]
    kinds = [*(each & Q(hold=None) for each in unheld), *held_or_not]
    first, *rest = (Issue.objects.filter(each).values_list("id")[:BATCH] for each in kinds)
    return first.union(*rest, all=True)


def _at_odds_with_budgets(spent: Slot, has_agent: Exists, has_taker: Exists) -> list[Q]:
    """Those that have yet to say that they wait for a budget, and those that say so and no longer do."""
    none_can_pay = Q(has_agent) & ~Q(has_taker)
    says_so = stuck_for(WaitReason.OVER_BUDGET)
    return [
        Q(among("pinned_agent", spent), pinned_agent__isnull=False, waiting_reason__in=FOR_AN_AGENT),
        Q(among("assignee_agent", spent), status__in=AT_WORK, waiting_reason__in=FOR_AN_AGENT),
        stuck_for(WaitReason.UNASSIGNED) & none_can_pay,
        says_so & Q(~Q(among("pinned_agent", spent)), pinned_agent__isnull=False),
        says_so & Q(~Q(among("assignee_agent", spent)), status__in=AT_WORK, assignee_agent__isnull=False),
        says_so & Q(nobody("assignee"), ~none_can_pay, status__in=AT_WORK),
    ]


def _still_decides(role: str) -> Exists:
    return Exists(deciding_members().filter(company=OuterRef("company"), user=OuterRef(role)))


def _has_left(role: str) -> Q:
    return Q(~_still_decides(role), **{f"{role}__isnull": False})
