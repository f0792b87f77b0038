"""Tables for people. Every string goes in as `Text`, so none is read as markup."""

import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tracker.client import sentences
from tracker.client.amounts import cost_of_runs, dollars
from tracker.client.durations import briefly
from tracker.client.http import Json
from tracker.client.sentences import Names, name_of, who
from tracker.client.sentences import shorten as shorten
from tracker.client.text import one_line

_COLOURS = {
    "in_progress": "cyan",
    "in_review": "yellow",
    "blocked": "red",
    "done": "green",
    "cancelled": "dim",
    "running": "cyan",
    "succeeded": "green",
    "failed": "red",
    "timed_out": "red",
    "paused": "yellow",
}


def print_inbox(rows: Sequence[Json]) -> None:
    cells = ([*_summary(row), row.get("why") or sentences.wait(row), row["title"]] for row in rows)
    terminal().print(table(("Issue", "Status", "Priority", "Why", "Title"), cells, wrapping=2))


def print_status(status: Json, names: Names) -> None:
    console = terminal()
    for title in "Running", "Waiting", "Stuck":
        count, issues = status[title.lower()]["count"], status[title.lower()]["issues"]
        console.print(Text(f"{title}: {count or 'nothing'}", "bold red" if count and title == "Stuck" else "bold"))
        if issues:
            rows = (
                [
                    each["identifier"],
                    sentences.waits_for(each, names),
                    sentences.since(each["waitingFor"]["since"]) if each["waitingFor"] else "",
                    shorten(each["title"], 40),
                    sentences.wait(each),
                ]
                for each in issues
            )
            console.print(Padding(table(("Issue", "With", "For", "Title", "Why"), rows), (0, 0, 0, 2), expand=False))
        if count > len(issues):
            console.print(Text(f"  and {count - len(issues)} more", "dim"))
        console.print()
    if status["backlog"]:
        console.print(f"In the backlog: {status['backlog']}", highlight=False)
    for id in status["absentAgentIds"]:
        console.print(
            Text(one_line(f"{names.get(id, id)} has work on offer, and no worker is running for it."), "yellow")
        )


def print_costs(costs: Json) -> None:
    console, total, by = terminal(), costs["total"], costs["by"]
    if not total["runs"]:
        console.print(f"No run has worked {'since then' if costs['since'] else 'yet'}.")
        return

    def row(totals: Json, name: str) -> list[str]:
        cost = cost_of_runs(totals["costUsd"], totals["runs"], totals["runsWithoutCost"])
        return [cost, *(f"{totals[count]:,}" for count in ("inputTokens", "outputTokens", "runs")), name]

    rows = [row(each, f"{each['name'] or f'(no {by})'} {each['title'] or ''}") for each in costs["groups"]]
    shown = table(("Cost", "Tokens in", "Tokens out", "Runs", by.capitalize()), [*rows, row(total, "Total")])
    shown.rows[-1].style = "bold"
    for column in shown.columns[:-1]:
        column.justify = "right"
    console.print(shown)
    if costs["hasMore"]:
        console.print(Text(f"Only the dearest {len(rows)} are listed. The total covers them all.", "dim"))
    if total["runsWithoutCost"]:
        console.print(Text(f"{total['runsWithoutCost']:,} of {total['runs']:,} runs reported no cost.", "yellow"))


def print_issues(issues: Sequence[Json], names: Names) -> None:
    cells = ([*_summary(issue), who(issue, "assignee", names), issue["title"]] for issue in issues)
    terminal().print(table(("Issue", "Status", "Priority", "Assignee", "Title"), cells))


def print_agents(agents: Sequence[Json], names: Names) -> None:
    def row(agent: Json) -> list[str]:
        status = "retired" if agent["retiredAt"] else agent["status"] + ", over budget" * agent["overBudget"]
        return [agent["name"], status, agent["role"], names.get(agent["reportsTo"], "")]

    terminal().print(table(("Agent", "Status", "Role", "Reports to"), map(row, agents)))


def print_runs(runs: Sequence[Json], names: Names) -> None:
    def row(run: Json) -> list[str]:
        end = datetime.fromisoformat(run["finishedAt"]) if run["finishedAt"] else datetime.now(UTC)
        took = briefly((end - datetime.fromisoformat(run["startedAt"])).total_seconds())
        cost = (run["usage"] or {}).get("costUsd")
        return [
            f"{sentences.since(run['startedAt'])} ago",
            name_of(run, names),
            shorten(", ".join(run["issues"]), 24),
            run["status"],
            took,
            "" if cost is None else dollars(cost),
            shorten(sentences.ending(run) or "", 200),
        ]

    terminal().print(table(("Started", "Agent", "Issue", "Status", "For", "Cost", "Ending"), map(row, runs)))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], wrapping: int = 1) -> Table:
    """Only the last columns wrap."""
    result = Table(box=None, pad_edge=False)
    for heading in headings:
        result.add_column(heading, no_wrap=heading not in headings[-wrapping:], overflow="fold")
    for row in rows:
        styles = (
            _COLOURS.get(cell, "") if heading == "Status" else "" for heading, cell in zip(headings, row, strict=True)
        )
        result.add_row(*(Text(one_line(cell), style) for cell, style in zip(row, styles, strict=True)))
    return result


def _summary(issue: Json) -> list[str]:
    return [issue["identifier"], issue["status"], issue["priority"]]


def terminal() -> Console:
    return Console(width=None if sys.stdout.isatty() else 1000)  # a pipe gets one line for each row
