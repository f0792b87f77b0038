"""The commands of `baton issue` that change, close and reopen an issue."""

import sys
from typing import Any, BinaryIO, get_args

import click

from tracker.cli import completion
from tracker.cli.everyday import file_option, issue_argument, json_option, print_json, read_text, require_text, say
from tracker.client import sentences
from tracker.client.http import Json
from tracker.client.text import one_line
from tracker.client.verbs import Priority, Verbs

ONLY_SUBMITTED = 3
_FIELDS = {"parentId": "parent", "blockedByIssueIds": "blockers", "responsibleUserId": "responsible person"}


@click.command()
@issue_argument
@click.option("-t", "--title", metavar="TEXT")
@click.option("-d", "--description", metavar="TEXT", help="Replaces it; '' removes it.")
@file_option
@click.option("--priority", type=click.Choice(get_args(Priority)))
@click.option(
    "--status", type=click.Choice(["backlog", "todo", "blocked"]), help="For the others, see close and submit."
)
@click.option("--parent", metavar="ISSUE", shell_complete=completion.open_issues, help="'' removes it.")
@click.option(
    "--blocked-by", metavar="ISSUE", multiple=True, shell_complete=completion.open_issues, help="Adds a blocker."
)
@click.option("--unblock", metavar="ISSUE", multiple=True, shell_complete=completion.open_issues, help="Removes one.")
@click.option("--responsible", metavar="WHO", shell_complete=completion.everyone, help="Who gets its questions.")
@json_option
def edit(name: str, description: str | None, file: BinaryIO | None, as_json: bool, **fields: Any) -> None:
    """Change an issue's text, priority, status, parent or blockers. What you leave out stays.

    \b
        baton issue edit ACM-12 --status todo --priority high --blocked-by ACM-9
    """
    fields["description"] = read_text(description, file)
    if all(value in (None, ()) for value in fields.values()):
        raise click.UsageError("Name something to change, such as --title or --priority.")
    verbs = Verbs.from_environment()
    edited = verbs.edit_issue(name, **fields)
    changed = ", ".join(_FIELDS.get(field, field) for field in edited["changes"])
    said = f"Changed the {changed} of {edited['identifier']}." if changed else f"{edited['identifier']} was so already."
    _report(verbs, edited, said, as_json)


@click.command()
@issue_argument
@click.argument("assignee", metavar="[WHO]", required=False, shell_complete=completion.everyone)
@click.option("--nobody", is_flag=True, help="Take it from its assignee.")
@json_option
def assign(name: str, assignee: str | None, nobody: bool, as_json: bool) -> None:
    """Give an issue to an agent or a person. To move a pending review, see delegate."""
    if nobody == (assignee is not None):
        raise click.UsageError("Name the assignee, or give --nobody.")
    verbs = Verbs.from_environment()
    issue = verbs.assign(name, assignee)
    names = verbs.names(issue["companyId"])
    said = f"{issue['identifier']} is assigned to {sentences.who(issue, 'assignee', names)}."
    pinned = (issue["executionState"] or {}).get("currentParticipant")
    if pinned and (pinned["agentId"], pinned["userId"]) != (issue["assigneeAgentId"], issue["assigneeUserId"]):
        said += " Its review has not moved: `baton issue delegate` does that."
    _report(verbs, issue, said, as_json)


@click.command()
@issue_argument
@click.argument("add", metavar="[LABEL]...", nargs=-1)
@click.option("-r", "--remove", metavar="LABEL", multiple=True, help="Can be repeated.")
@json_option
def label(name: str, add: tuple[str, ...], remove: tuple[str, ...], as_json: bool) -> None:
    """Add and remove labels. The others stay.

    \b
        baton issue label ACM-12 bug payments --remove triage
    """
    if not add and not remove:
        raise click.UsageError("Name a label to add, or one to --remove.")
    issue = Verbs.from_environment().label(name, add, remove)
    if as_json:
        print_json(issue)
    else:
        labels = f"the labels {', '.join(issue['labels'])}" if issue["labels"] else "no labels"
        say(f"{issue['identifier']} has {labels}{'' if issue['changes'] else ', as before'}.")


@click.command()
@issue_argument
@click.argument("text", required=False)
@file_option
@click.option("--cancel", is_flag=True, help="It will not be done, and needs no review.")
@click.option("--override", is_flag=True, help="As an admin, pass every stage that is left. TEXT is your reason.")
@json_option
def close(name: str, text: str | None, file: BinaryIO | None, cancel: bool, override: bool, as_json: bool) -> None:
    """Close an issue as done, or cancel it. TEXT is a comment.

    An issue that has stages is only submitted for review, and the exit status is then 3. An override is recorded
    for each stage, and merges nothing.

    \b
        baton issue close ACM-12 --cancel "A duplicate of ACM-9"
        baton issue close ACM-12 --override "Mended by hand"
    """
    comment = require_text(text, file, "your reason") if override else read_text(text, file) or None
    issue = Verbs.from_environment().close(name, comment, cancel=cancel, override=override)
    if as_json:
        print_json(issue)
    if "warning" in issue:
        say(issue["warning"], aside=True)
        sys.exit(ONLY_SUBMITTED)
    if not as_json:
        how = " by an override. This merged nothing" if override and issue["executionState"] else ""
        say(f"Cancelled {issue['identifier']}." if cancel else f"Closed {issue['identifier']} as done{how}.")


@click.command()
@click.argument("name", metavar="ISSUE", shell_complete=completion.closed_issues)
@click.argument("text", required=False)
@file_option
@json_option
def reopen(name: str, text: str | None, file: BinaryIO | None, as_json: bool) -> None:
    """Put a closed issue back in todo. TEXT is a comment."""
    verbs = Verbs.from_environment()
    issue = verbs.reopen(name, read_text(text, file) or None)
    _report(verbs, issue, f"Reopened {issue['identifier']}.", as_json)


@click.command()
@issue_argument
@click.argument("to", metavar="WHO", shell_complete=completion.everyone)
@click.argument("text", required=False)
@file_option
@json_option
def delegate(name: str, to: str, text: str | None, file: BinaryIO | None, as_json: bool) -> None:
    """Hand a pending review on. It takes the person whom it waits for, or an admin.

    \b
        baton issue delegate ACM-12 ann "You know this code"
    """
    verbs = Verbs.from_environment()
    issue = verbs.delegate(name, to, read_text(text, file) or None)
    _report(verbs, issue, f"Handed the review of {issue['identifier']} on.", as_json)


def _report(verbs: Verbs, issue: Json, said: str, as_json: bool) -> None:
    if as_json:
        print_json(issue)
    else:
        say(one_line(f"{said} {sentences.state(issue, verbs.names(issue['companyId']))}"))


COMMANDS = (edit, assign, label, close, reopen, delegate)
