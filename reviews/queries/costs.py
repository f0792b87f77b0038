"""Totals of what runs have reported."""

from dataclasses import dataclass
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Sum

from reviews.models import UsageReport

_SUMS = {
    "runs": Count("run_id", distinct=True),
    "runs_without_cost": Count("run_id", distinct=True, filter=Q(cost_usd=None)),
    "tokens_in": Sum("input_tokens", default=0),
    "tokens_out": Sum("output_tokens", default=0),
    "usd": Sum("cost_usd", default=0),
}
# What tells one group from another, its name, and its title.
_GROUPS = {
    "agent": ("agent_id", "agent__name", None),
    "issue": ("issue_id", "issue__identifier", "issue__title"),
    "model": (None, "model", None),
}
GROUPINGS = list(_GROUPS)


@dataclass(frozen=True)
class Totals:
    runs: int
    # These are among the runs, and add nothing to `usd`.
    runs_without_cost: int
    tokens_in: int
    tokens_out: int
    usd: Decimal

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out


@dataclass(frozen=True)
class Group:
    """It has no name if its runs claimed no issue, or named no model."""

    id: UUID | None
    name: str | None
    title: str | None
    totals: Totals


@dataclass(frozen=True)
class Breakdown:
    # Of every page.
    total: Totals
    # The dearest first.
    groups: list[Group]
    has_more: bool


def _total(reports: QuerySet[UsageReport]) -> Totals:
    return Totals(**reports.aggregate(**_SUMS))


def breakdown(company_id: UUID, by: str, since: datetime | None, page: slice) -> Breakdown:
    reports = UsageReport.objects.filter(Q(created_at__gte=since) if since else Q(), company=company_id)
    columns = [column for column in _GROUPS[by] if column]
    rows = reports.values(*columns).annotate(**_SUMS).order_by("-usd", "-tokens_in", *columns)

    def group(row: dict[Any, Any]) -> Group:
        id, name, title = (row.get(column) or None for column in _GROUPS[by])
        return Group(id, name, title, Totals(**{each: row[each] for each in _SUMS}))

    groups, size = [group(row) for row in rows[page.start : page.stop + 1]], page.stop - page.start
    return Breakdown(_total(reports), groups[:size], len(groups) > size)


def start_of_day(now: datetime) -> datetime:
    return datetime.combine(now.astimezone(UTC), time.min, UTC)


def spent_today(agent_id: UUID, now: datetime) -> Totals:
    return _total(UsageReport.objects.filter(agent=agent_id, created_at__gte=start_of_day(now)))


def spent_on(issue_id: UUID) -> Totals:
    return _total(UsageReport.objects.filter(issue=issue_id))
