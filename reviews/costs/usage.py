"""Taking a run's report of what it has used."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal

from reviews.models import Run, UsageReport


@dataclass(frozen=True)
class Usage:
    model: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: Decimal | None = None

    def __bool__(self) -> bool:
        return self != Usage()


def record_usage(run: Run, usage: Usage, now: datetime) -> None:
    """The first report of a locked run's process counts, and all of it goes to the issue that the run claimed last."""
    reports = list(UsageReport.objects.filter(run_id=run.id))
    if any(report.resumption == run.resumptions for report in reports):
        return
    latest = UsageReport.objects.create(
        company_id=run.company_id,
        agent_id=run.agent_id,
        issue_id=run.claims.order_by("-claimed_at").values_list("issue", flat=True).first(),
        run_id=run.id,
        resumption=run.resumptions,
        created_at=now,
        **asdict(usage),
    )
    reports.append(latest)
    cost = _sum_of_known(report.cost_usd for report in reports)
    run.usage = {
        "model": usage.model or (run.usage and run.usage["model"]),
        "inputTokens": _sum_of_known(report.input_tokens for report in reports),
        "outputTokens": _sum_of_known(report.output_tokens for report in reports),
        "costUsd": None if cost is None else float(cost),
    }
    run.save(update_fields=["usage"])


def _sum_of_known(figures: Iterable[int | Decimal | None]) -> int | Decimal | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) if known else None
