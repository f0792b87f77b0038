"""One issue, in full, for people."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tracker.client import sentences
from tracker.client.display import terminal
from tracker.client.http import Json
from tracker.client.sentences import Names, name_of, shorten, who
from tracker.client.text import one_line, printable

_GROUNDS = {
    "mention": ", called in by a mention",
    "manager": ", standing in as a manager",
    "recovery_owner": ", standing in after a dead run",
    "human": ", standing in",
    "override": ", by an override",
}


def print_issue(issue: Json, names: Names) -> None:
    console = terminal()
    console.print(Text(one_line(f"{issue['identifier']}  {issue['title']}"), "bold"))
    facts = Table.grid(padding=(0, 2))
    facts.add_column(no_wrap=True)
    facts.add_column(overflow="fold")
    for label, value in _facts(issue, names):
        if value:
            facts.add_row(Text(label, "dim"), Text(one_line(value)))
    console.print(facts)
    if issue["description"]:
        console.print()
        _print_body(console, issue["description"])
    entries = [(c, f"{who(c, 'author', names, 'Baton')} commented", c["body"]) for c in issue["comments"]]
    for decision in issue["decisions"]:
        verb = "approved" if decision["outcome"] == "approved" else "requested changes"
        entries.append((decision, f"{who(decision, 'actor', names)} {verb}{_GROUNDS.get(decision['grounds'], '')}", ""))
    for entry, heading, body in sorted(entries, key=lambda entry: entry[0]["createdAt"]):
        when = datetime.fromisoformat(entry["createdAt"]).astimezone()
        console.print(Text.assemble("\n", (one_line(heading), "bold"), (f"  {when:%Y-%m-%d %H:%M}", "dim")))
        if body:
            _print_body(console, body)
    print_findings(issue.get("findings", ()), names)


def print_findings(findings: Sequence[Json], names: Names) -> None:
    console = terminal()
    for finding in findings:
        place = ":".join(str(part) for part in (finding["path"], finding["line"]) if part)
        place += " (old)" if finding["side"] == "old" else ""
        kind = f"{finding['status']}{' blocking' if finding['blocking'] else ''} finding".capitalize()
        heading = f"{kind} by {who(finding, 'author', names)}{f' at {place}' if place else ''}"
        console.print(Text.assemble("\n", (one_line(heading), "bold"), (f"  {finding['id']}", "dim")), soft_wrap=True)
        _print_body(console, finding["body"])
        for reply in finding["replies"]:
            console.print(Text(one_line(f"{who(reply, 'author', names)} replied"), "bold"))
            _print_body(console, reply["body"])


def _print_body(console: Console, body: str) -> None:
    """Indented, so that a comment cannot pass for a heading."""
    console.print(Text(textwrap.indent(printable(body).rstrip(), "  ")), soft_wrap=True)


def _facts(issue: Json, names: Names) -> Iterable[tuple[str, str | None]]:
    yield "Status", issue["status"]
    yield "Priority", issue["priority"]
    yield "Assignee", who(issue, "assignee", names)
    if issue.get("waitingFor"):
        held = f", with {person}" if (person := sentences.waits_for(issue, names)) else ""
        yield "Waits", f"{sentences.since(issue['waitingFor']['since'])}{held}: {sentences.wait(issue)}"
    for question in issue.get("questions", ()):
        if question["status"] == "open":
            yield from _under("Options", question["options"])
    yield from map(_link, issue.get("links", ()))
    yield "Held by run", issue["checkoutRunId"]
    yield "Labels", ", ".join(issue.get("labels", ()))
    yield "Revision", issue["revision"]
    yield "Workspace", issue["workspace"]
    yield from _relatives(issue, names)
    yield from _attempts(issue, names)
    state = issue["executionState"] or {}
    stages = list((issue["executionPolicy"] or {}).get("stages", ()))
    for added in state.get("addedStages", ()):
        stages.insert(added["index"], added)
    for number, stage in enumerate(stages, 1):
        progress = ", passed" if stage["id"] in state.get("completedStageIds", ()) else ""
        yield f"Stage {number}", sentences.stage(stage, names) + progress
    yield "Checks", ", ".join(f"{check['name']} ({check['state']})" for check in issue.get("checks", ()))
    yield "Flagged", issue.get("flag") and sentences.words(issue["flag"]["cause"])
    if state.get("status") == "pending":
        escalated = ", escalated" if state["escalated"] else ""
        pinned = state["currentParticipant"]
        waiting = name_of(pinned, names) if pinned else f"the {state['currentStageType']}"
        yield "Waiting for", f"{waiting} (stage {state['currentStageIndex'] + 1}{escalated})"
        yield "Opening", state["openingId"]


def _relatives(issue: Json, names: Names) -> Iterable[tuple[str, str]]:
    for parent in issue.get("ancestors", ()):
        if parent["id"] == issue["parentId"]:
            yield "Parent", _relative(parent, names)
    for label, field in ("Blocked by", "blockedBy"), ("Blocks", "blocks"), ("Children", "children"):
        yield from _under(label, (_relative(each, names) for each in issue.get(field, ())))
    if issue.get("moreChildren"):
        yield "", f"and more: baton issue list --parent {issue['identifier']}"


def _relative(issue: Json, names: Names) -> str:
    assignee = who(issue, "assignee", names, "")
    return f"{issue['identifier']} ({issue['status']}{f', {assignee}' if assignee else ''}) {issue['title']}"


def _link(link: Json) -> tuple[str, str]:
    if not re.search(r"/(pulls?|merge_requests)/[0-9]+/?$", link["url"]):
        return "Link", link["url"]
    facts = (link["state"], link["target"] and f"into {link['target']}", link["statusError"])
    return "Pull request", f"{link['url']} ({', '.join(filter(None, facts))})"


def _attempts(issue: Json, names: Names) -> Iterable[tuple[str, str]]:
    count = [f"{issue['attempts']} since it last moved"] if issue["attempts"] else []
    return _under("Attempts", [*count, *(_run(run, names) for run in issue.get("runs", ()))])


def _run(run: Json, names: Names) -> str:
    ending = f": {shorten(run['reason'], 200)}" if run["reason"] else ""
    return f"{sentences.since(run['startedAt'])} ago, {name_of(run, names)}, {run['status']}{ending}"


def _under(label: str, values: Iterable[str]) -> Iterable[tuple[str, str]]:
    return (("" if index else label, value) for index, value in enumerate(values))
