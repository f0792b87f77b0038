"""Keeping a record of what each run has used."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal

from reviews.core.issue_write import IssueWrite
from reviews.models import Run, UsageReport

_EXPECT = """
    INSERT INTO reviews_usagereport (company_id, agent_id, issue_id, run_id, resumption, model, created_at)
    VALUES (%s, %s, %s, %s, %s, '', %s)
    ON CONFLICT (run_id, resumption) DO UPDATE SET issue_id = excluded.issue_id
"""


@dataclass(frozen=True)
class Usage:
    model: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: Decimal | None = None

    def __bool__(self) -> bool:
        return self != Usage()


def expect_usage(write: IssueWrite, run: Run) -> None:
    """A claim opens an empty report, so that totals count a run that never says what it used."""
    write.batch.execute(_EXPECT, [run.company_id, run.agent_id, write.issue.id, run.id, run.resumptions, write.now])


def record_usage(run: Run, usage: Usage, now: datetime) -> None:
    """The first report of a locked run's process counts, and all of it goes to the issue that the run claimed last."""
    reports = {report.resumption: report for report in UsageReport.objects.filter(run_id=run.id)}
    report = reports.setdefault(
        run.resumptions,
        UsageReport(company_id=run.company_id, agent_id=run.agent_id, run_id=run.id, resumption=run.resumptions),
    )
    if Usage(report.model, report.input_tokens, report.output_tokens, report.cost_usd):
        return
    # Work that is resumed need not claim its issue again before it ends.
    issue_id = next((reports[n].issue_id for n in sorted(reports, reverse=True) if reports[n].issue_id), None)
    vars(report).update(asdict(usage), issue_id=issue_id, created_at=now)
    report.save()
    cost = _sum_of_known(each.cost_usd for each in reports.values())
    run.usage = {
        "model": usage.model or (run.usage and run.usage["model"]),
        "inputTokens": _sum_of_known(each.input_tokens for each in reports.values()),
        "outputTokens": _sum_of_known(each.output_tokens for each in reports.values()),
        "costUsd": None if cost is None else float(cost),
    }
    run.save(update_fields=["usage"])


def _sum_of_known(figures: Iterable[int | Decimal | None]) -> int | Decimal | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) if known else None
