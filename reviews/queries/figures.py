"""Figures about a person's companies, each from a bounded number of rows."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from statistics import median
from uuid import UUID

from django.db.models import F
from django.db.models.functions import Now

from reviews import limits
from reviews.models import OPEN, Issue, Opening

WINDOW = timedelta(days=30)
SAMPLE = 1_000
COUNT_CAP = 10_000


@dataclass(frozen=True)
class TimeInStage:
    stage: str
    median: timedelta
    count: int


def time_in_review(company_ids: list[UUID]) -> list[TimeInStage]:
    """How long the latest openings stayed pending, by the stage's place in its policy and its type."""
    closed = Opening.objects.filter(closed_at__gt=Now() - WINDOW, issue__company__in=company_ids).order_by("-closed_at")
    periods = closed.annotate(length=F("closed_at") - F("opened_at"))
    lengths = defaultdict(list)
    for position, kind, length in periods.values_list("stage__position", "stage__type", "length")[:SAMPLE]:
        lengths[(limits.STAGES, "") if position is None else (position, kind)].append(length.total_seconds())
    return [
        TimeInStage(
            f"{position + 1}. {kind.capitalize()}" if kind else "Since edited",
            timedelta(seconds=median(seconds)),
            len(seconds),
        )
        for (position, kind), seconds in sorted(lengths.items())
    ]


def open_by_status(company_ids: list[UUID]) -> dict[str, int]:
    issues = Issue.objects.filter(company__in=company_ids).values("number")
    return {status.value: issues.filter(status=status)[:COUNT_CAP].count() for status in OPEN}
