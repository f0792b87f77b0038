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
from reviews.models.waits import ON_OFFER, stuck_for
from reviews.queries.people import deciding_members

# Of each kind, so that a flood of one kind delays the others by one batch at most.
BATCH = 500


def stalled_ids(outage_patience: timedelta) -> list[UUID]:
    """Those whose time has come, and those whose wait no longer fits the team."""
    paused = dict(Agent.objects.filter(status=Agent.Status.PAUSED).values_list("id", "company"))
    return list(dict.fromkeys(_stalled.column(list(paused), list(set(paused.values())), db.now() - outage_patience)))


@compiled
def _stalled(paused: Slot, their_companies: Slot, long_ago: Slot) -> QuerySet[Issue, Any]:
    active = Agent.objects.filter(company=OuterRef("company"), status=Agent.Status.ACTIVE)
    has_taker = Exists(active.exclude(among("id", OuterRef("needed_reviewer_ids"))))
    unheld: list[Q] = [
        Q(deadline_at__lte=Now(), open_question_ids=[]),
        Q(retry_at__lte=Now()),
        Q(outage_since__lte=long_ago, waiting_reason=WaitReason.OUTAGE),
        Q(among("pinned_agent", paused), pinned_agent__isnull=False),
        _has_left("pinned_user"),
        _has_left("flagged_user"),
        Q(among("assignee_agent", paused), status__in=[Status.TODO, Status.IN_PROGRESS], waiting_reason__in=ON_OFFER),
        Q(
            nobody("assignee"),
            ~has_taker,
            among("company", their_companies),
            status=Status.TODO,
            waiting_reason__in=ON_OFFER,
        ),
        stuck_for(WaitReason.AGENT_PAUSED) & ~Q(among("assignee_agent", paused)),
        stuck_for(WaitReason.NO_AGENT) & Q(has_taker),
        stuck_for(WaitReason.ASSIGNEE_LEFT) & Q(_still_decides("assignee_user")),
    ]
    held_or_not = [UNASSESSED, _has_left("waiting_user")]
    kinds = [*(each & Q(hold=None) for each in unheld), *held_or_not]
    first, *rest = (Issue.objects.filter(each).values_list("id")[:BATCH] for each in kinds)
    return first.union(*rest, all=True)


def _still_decides(role: str) -> Exists:
    return Exists(deciding_members().filter(company=OuterRef("company"), user=OuterRef(role)))


def _has_left(role: str) -> Q:
    return Q(~_still_decides(role), **{f"{role}__isnull": False})
