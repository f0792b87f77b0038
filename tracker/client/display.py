"""Tables and pages for people. Every string goes in as `Text`, so none is read as markup."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tracker.client.amounts import cost_of_runs
from tracker.client.durations import briefly
from tracker.client.http import Json
from tracker.client.text import one_line, printable

_COLOURS = {"in_progress": "cyan", "in_review": "yellow", "blocked": "red", "done": "green", "cancelled": "dim"}
Names = Mapping[str, str]


def print_inbox(rows: Sequence[Json]) -> None:
    cells = ([*_summary(row), ", ".join(row["wakeReasons"]) or _why(row), row["title"]] for row in rows)
    _console().print(table(("Issue", "Status", "Priority", "Why", "Title"), cells))


def print_status(status: Json, names: Names) -> None:
    console = _console()
    for title in "Running", "Waiting", "Stuck":
        count, issues = status[title.lower()]["count"], status[title.lower()]["issues"]
        console.print(Text(f"{title}: {count or 'nothing'}", "bold red" if count and title == "Stuck" else "bold"))
        if issues:
            rows = (
                [
                    each["identifier"],
                    _waits_for(each, names),
                    _age(each),
                    shorten(each["title"], 40),
                    _why(each, detailed=True),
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
    console, total, by = _console(), costs["total"], costs["by"]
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


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _waits_for(issue: Json, names: Names) -> str:
    waiting = issue["waitingFor"] or {}
    if waiting.get("agentId") or waiting.get("userId"):
        return _principal(waiting, names)
    return "any agent" if waiting.get("reason") == "offered" else ""


def _age(issue: Json) -> str:
    waiting = issue["waitingFor"]
    return briefly((datetime.now(UTC) - datetime.fromisoformat(waiting["since"])).total_seconds()) if waiting else ""


def _why(issue: Json, *, detailed: bool = False) -> str:
    if not (waiting := issue.get("waitingFor")):
        return ""
    if not detailed:
        return str(waiting["reason"])
    lines = (waiting["detail"] or "").splitlines()
    detail = " ".join(lines if waiting["reason"] == "question" else lines[-2:])  # of a log, the end says the most
    return f"{waiting['summary']}: {shorten(detail, 200)}" if detail else str(waiting["summary"])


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
    entries = [(c, f"{_who(c, 'author', names, 'Baton')} commented", c["body"]) for c in issue["comments"]]
    for decision in issue["decisions"]:
        verb = "approved" if decision["outcome"] == "approved" else "requested changes"
        entries.append((decision, f"{_who(decision, 'actor', names)} {verb} ({decision['grounds']})", ""))
    for entry, heading, body in sorted(entries, key=lambda entry: entry[0]["createdAt"]):
        when = datetime.fromisoformat(entry["createdAt"]).astimezone()
        console.print(Text.assemble("\n", (one_line(heading), "bold"), (f"  {when:%Y-%m-%d %H:%M}", "dim")))
        if body:
            _print_body(console, body)
    print_findings(issue.get("findings", ()), names)


def print_findings(findings: Sequence[Json], names: Names) -> None:
    console = _console()
    for finding in findings:
        place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
        place += " (old)" if finding["side"] == "old" else ""
        kind = f"{finding['status']}{' blocking' if finding['blocking'] else ''} finding".capitalize()
        heading = f"{kind} by {_who(finding, 'author', names)}{f' at {place}' if place else ''}"
        console.print(Text.assemble("\n", (one_line(heading), "bold"), (f"  {finding['id']}", "dim")), soft_wrap=True)
        _print_body(console, finding["body"])
        for reply in finding["replies"]:
            console.print(Text(one_line(f"{_who(reply, 'author', names)} replied"), "bold"))
            _print_body(console, reply["body"])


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
    if issue.get("waitingFor"):
        who = _waits_for(issue, names)
        yield "Waits", f"{_age(issue)}{f', with {who}' if who else ''}: {_why(issue, detailed=True)}"
    yield "Held by run", issue["checkoutRunId"]
    yield "Labels", ", ".join(issue.get("labels", ()))
    yield "Revision", issue["revision"]
    yield "Workspace", issue["workspace"]
    yield "Blocked by", ", ".join(f"{blocker['identifier']} ({blocker['status']})" for blocker in issue["blockedBy"])
    state = issue["executionState"] or {}
    stages = list((issue["executionPolicy"] or {}).get("stages", ()))
    for added in state.get("addedStages", ()):
        stages.insert(added["index"], added)
    for number, stage in enumerate(stages, 1):
        progress = ", passed" if stage["id"] in state.get("completedStageIds", ()) else ""
        yield f"Stage {number}", _stage(stage, names) + progress
    yield "Checks", ", ".join(f"{check['name']} ({check['state']})" for check in issue.get("checks", ()))
    yield "Flagged", issue.get("flag") and issue["flag"]["cause"].replace("_", " ")
    if state.get("status") == "pending":
        escalated = ", escalated" if state["escalated"] else ""
        pinned = state["currentParticipant"]
        waiting = _principal(pinned, names) if pinned else f"the {state['currentStageType']}"
        yield "Waiting for", f"{waiting} (stage {state['currentStageIndex'] + 1}{escalated})"
        yield "Opening", state["openingId"]


def _stage(stage: Json, names: Names) -> str:
    if people := ", ".join(_principal(participant, names) for participant in stage["participants"]):
        terms = f"by {stage['approvalsNeeded']} of {people}"
    else:
        terms = f"of {', '.join(stage['checks'])}" if "checks" in stage else "by Baton" if stage["auto"] else "by hand"
    rule = stage.get("rule")
    return f"{stage['type']} {terms}" + (f", added by a rule for {rule['label'] or rule['path']}" if rule else "")


def _summary(issue: Json) -> list[str]:
    return [issue["identifier"], issue["status"], issue["priority"]]


def _who(record: Json, role: str, names: Names, otherwise: str = "nobody") -> str:
    id = record[f"{role}AgentId"] or record[f"{role}UserId"]
    return names.get(id, id) if id else otherwise


def _principal(principal: Json, names: Names) -> str:
    id = principal.get("agentId") or principal.get("userId")
    return names.get(id, id) if id else "nobody"


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 1000)  # a pipe gets one line for each row
