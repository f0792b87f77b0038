"""`baton import` and `baton export`."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import BinaryIO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from tracker.cli.everyday import company_option, print_json, say
from tracker.client.errors import ClientError
from tracker.client.http import Client
from tracker.client.text import one_line
from tracker.client.verbs import Verbs
from tracker.imports import exporting
from tracker.imports.dates import Order
from tracker.imports.reading import KINDS, Unreadable, read
from tracker.imports.sending import Report, Sender

# Once the server has answered, a long job is worth waiting out a busy moment or a restart.
PATIENCE_SECONDS = 60
PROBLEMS_SHOWN = 200


def _zone(context: click.Context, option: click.Parameter, name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a time zone. Write it like Europe/Paris.") from None


def _connect(company: str | None) -> tuple[Client, str]:
    verbs = Verbs.from_environment(company)
    return replace(verbs.client, patience=PATIENCE_SECONDS), verbs.company_id


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, int, int], object]]:
    if not sys.stderr.isatty():
        yield lambda step, done, total: None
        return
    from rich.console import Console  # scripts do not pay for loading rich
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bars:

        def show(step: str, done: int, total: int) -> None:
            if not done:
                bars.add_task(step.capitalize(), total=total)
            bars.update(bars.task_ids[-1], completed=done)

        yield show


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--from", "kind", type=click.Choice(KINDS, case_sensitive=False), help="Default: told from the file.")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--status", type=click.Choice(["backlog", "todo"]), default="backlog", help="For new open issues.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="Whether 03/04/25 has the day or the month first.")
@click.option("--timezone", metavar="ZONE", callback=_zone, help="For times that have none, such as Europe/Paris.")
@click.option("--project", metavar="NAME", help="Keeps this file's ids apart from those of other files.")
@click.option("--strict", is_flag=True, help="Exit with 1 if a problem is reported for any row.")
@company_option
@click.option("--json", "as_json", is_flag=True, help="Print the counts and the problems as JSON.")
def import_(
    file: BinaryIO,
    kind: str | None,
    dry_run: bool,
    status: str,
    dates: Order | None,
    timezone: ZoneInfo | None,
    project: str | None,
    strict: bool,
    company: str | None,
    as_json: bool,
) -> None:
    """Bring in the issues of an export of GitHub, Jira, Linear, Beads or Baton, or of a CSV file. - is standard input.

    Repeating it creates nothing twice, and keeps what has been changed in Baton. A row with a problem is reported, and
    the rest goes in. Exits with 1 if it could not finish, or if every row was skipped.
    """
    try:
        reading = read(file.read(), kind=kind, date_order=dates, zone=timezone, project=project)
    except Unreadable as error:
        raise ClientError(str(error)) from None
    client, company_id = _connect(company)
    try:
        with _progress_bars() as progress:
            report = Sender(client, company_id, status, dry_run, progress).send(reading)
    except ClientError as error:
        raise ClientError(f"{error.message} The import did not finish. It is safe to repeat.") from None
    counts = report.counts
    if as_json:
        problems = [asdict(problem) for problem in report.problems_in_order()]
        print_json({**counts, "ignored": reading.ignored, "dryRun": dry_run, "problems": problems})
    else:
        _print(report, reading.ignored, dry_run)
    if counts["skipped"] and counts["skipped"] == sum(counts.values()):
        first = next(problem for problem in report.problems_in_order() if problem.skipped)
        raise ClientError(f"Every row was skipped. The first is {first.place}: {first.message}")
    if strict and any(problem.place != "file" for problem in report.problems):
        raise ClientError("Some rows have problems.")


def _print(report: Report, ignored: int, dry_run: bool) -> None:
    for problem in report.problems_in_order()[:PROBLEMS_SHOWN]:
        say(one_line(f"{problem.place}: {'Skipped. ' * problem.skipped}{problem.message}"), aside=True)
    if (more := len(report.problems) - PROBLEMS_SHOWN) > 0:
        say(f"And {more:,} more. --json lists them all.", aside=True)
    told = ", ".join(f"{count:,} {outcome}" for outcome, count in report.counts.items())
    others = f" Entries that are not issues: {ignored:,}." if ignored else ""
    say(f"{'Dry run, so nothing was changed. It would give: ' * dry_run}{told}.{others}")


@click.command()
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), help="Default: jsonl, or csv for a FILE.csv.")
@click.option("-o", "--output", type=click.File("wb"), default="-", metavar="FILE", help="Default: standard output.")
@company_option
def export(form: str | None, output: BinaryIO, company: str | None) -> None:
    """Write all issues: as JSON Lines, which `baton import` reads back, or as CSV for a spreadsheet."""
    name = str(getattr(output, "name", "")).lower()
    as_csv = form == "csv" if form else name.endswith(".csv")
    found = exporting.issues(*_connect(company), with_comments=not as_csv)
    # Excel needs the byte-order mark, and a pipe does not want it.
    text = io.TextIOWrapper(output, "utf-8-sig" if as_csv and name.endswith(".csv") else "utf-8", newline="")
    try:
        (exporting.write_csv if as_csv else exporting.write_lines)(found, text)
    finally:
        text.detach()
