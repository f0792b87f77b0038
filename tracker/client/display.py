"""Tables and pages for people. Every string goes in as `Text`, so none is read as markup."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tracker.client.http import Json
from tracker.client.text import one_line, printable

_COLOURS = {"in_progress": "cyan", "in_review": "yellow", "blocked": "red", "done": "green", "cancelled": "dim"}
Names = Mapping[str, str]


def print_inbox(rows: Sequence[Json]) -> None:
    cells = ([*_summary(row), ", ".join(row["wakeReasons"]), row["title"]] for row in rows)
    _console().print(table(("Issue", "Status", "Priority", "Why", "Title"), cells))


def print_issues(issues: Sequence[Json], names: Names) -> None:
    cells = ([*_summary(issue), _who(issue, "assignee", names), issue["title"]] for issue in issues)
    _console().print(table(("Issue", "Status", "Priority", "Assignee", "Title"), cells))


def print_issue(issue: Json, names: Names) -> None:
    console = _console()
    console.print(Text(one_line(f"{issue['identifier']}  {issue['title']}"), "bold"))
    facts = Table.grid(padding=(0, 2))
    for label, value in _facts(issue, names):
        if value:
            facts.add_row(Text(label, "dim"), Text(one_line(value)))
    console.print(facts)
    if issue["description"]:
        console.print()
        _print_body(console, issue["description"])
    entries = [(c, f"{_who(c, 'author', names)} commented", c["body"]) for c in issue["comments"]]
    for decision in issue["decisions"]:
        verb = "approved" if decision["outcome"] == "approved" else "requested changes"
        entries.append((decision, f"{_who(decision, 'actor', names)} {verb} ({decision['grounds']})", ""))
    for entry, heading, body in sorted(entries, key=lambda entry: entry[0]["createdAt"]):
        when = datetime.fromisoformat(entry["createdAt"]).astimezone()
        console.print(Text.assemble("\n", (one_line(heading), "bold"), (f"  {when:%Y-%m-%d %H:%M}", "dim")))
        if body:
            _print_body(console, body)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """Only the last column wraps."""
    result = Table(box=None, pad_edge=False)
    for heading in headings:
        result.add_column(heading, no_wrap=heading != headings[-1], overflow="fold")
    for row in rows:
        styles = (
            _COLOURS.get(cell, "") if heading == "Status" else "" for heading, cell in zip(headings, row, strict=True)
        )
        result.add_row(*(Text(one_line(cell), style) for cell, style in zip(row, styles, strict=True)))
    return result


def _print_body(console: Console, body: str) -> None:
    """Indented, so that a comment cannot pass for a heading."""
    console.print(Text(textwrap.indent(printable(body).rstrip(), "  ")), soft_wrap=True)


def _facts(issue: Json, names: Names) -> Iterable[tuple[str, str | None]]:
    yield "Status", issue["status"]
    yield "Priority", issue["priority"]
    yield "Assignee", _who(issue, "assignee", names)
    yield "Held by run", issue["checkoutRunId"]
    yield "Revision", issue["revision"]
    yield "Workspace", issue["workspace"]
    yield "Blocked by", ", ".join(f"{blocker['identifier']} ({blocker['status']})" for blocker in issue["blockedBy"])
    state = issue["executionState"] or {}
    for number, stage in enumerate((issue["executionPolicy"] or {}).get("stages", ()), 1):
        people = ", ".join(_principal(participant, names) for participant in stage["participants"])
        progress = ", passed" if stage["id"] in state.get("completedStageIds", ()) else ""
        yield f"Stage {number}", f"{stage['type']} by {stage['approvalsNeeded']} of {people}{progress}"
    if state.get("status") == "pending":
        escalated = ", escalated" if state["escalated"] else ""
        waiting = _principal(state["currentParticipant"] or {}, names)
        yield "Waiting for", f"{waiting} (stage {state['currentStageIndex'] + 1}{escalated})"
        yield "Opening", state["openingId"]


def _summary(issue: Json) -> list[str]:
    return [issue["identifier"], issue["status"], issue["priority"]]


def _who(record: Json, role: str, names: Names) -> str:
    return _principal({"agentId": record[f"{role}AgentId"], "userId": record[f"{role}UserId"]}, names)


def _principal(principal: Json, names: Names) -> str:
    id = principal.get("agentId") or principal.get("userId")
    return names.get(id, id) if id else "nobody"


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 1000)  # a pipe gets one line for each row
