"""`baton issue`."""

from typing import Any, BinaryIO, get_args

import click

from tracker.cli import completion, editing, findings, reviewing, waits
from tracker.cli.everyday import (
    company_option,
    file_option,
    issue_argument,
    json_option,
    print_json,
    read_text,
    require_text,
    say,
)
from tracker.client.text import one_line
from tracker.client.verbs import Priority, Status, Verbs


@click.group()
def issue() -> None:
    """Create, read, change, submit and review issues.

    ISSUE is an identifier such as ACM-12, or an id. WHO is a name, an e-mail address, an id, or `me`.
    """


@issue.command()
@click.argument("title")
@click.option("-d", "--description", metavar="TEXT", help="What is to be done.")
@file_option
@click.option(
    "-a", "--assignee", metavar="WHO", shell_complete=completion.everyone, help="Left out, any agent may take it."
)
@click.option(
    "--reviewer",
    "reviewers",
    metavar="WHO",
    multiple=True,
    shell_complete=completion.everyone,
    help="Who reviews it. Repeat for a pool.",
)
@click.option(
    "--approver",
    "approvers",
    metavar="WHO",
    multiple=True,
    shell_complete=completion.everyone,
    help="Who approves it after that.",
)
@click.option("--keep-default", is_flag=True, help="Add those stages to the default policy, also as an admin.")
@click.option("--priority", type=click.Choice(get_args(Priority)))
@click.option("--status", type=click.Choice(["backlog", "todo"]), default="todo", show_default=True)
@click.option("--parent", metavar="ISSUE", shell_complete=completion.open_issues)
@click.option("--blocked-by", metavar="ISSUE", multiple=True, shell_complete=completion.open_issues)
@click.option("-l", "--label", "labels", metavar="NAME", multiple=True, help="Can be repeated.")
@company_option
@json_option
def create(description: str | None, file: BinaryIO | None, company: str | None, as_json: bool, **fields: Any) -> None:
    """Create an issue and print its identifier.

    It gets the company's default policy. An admin's --reviewer and --approver REPLACE that policy, its final approval
    included, unless --keep-default is given. Anyone else's stages go in front of it.

    \b
        baton issue create "Round prices half up" -a dev --reviewer ann --keep-default
    """
    text = read_text(description, file)
    created = Verbs.from_environment(company).create_issue(description=text, **fields)
    if as_json:
        print_json(created)
    else:
        say(created["identifier"])
    if "warning" in created:
        say(one_line(created["warning"]), aside=True)


@issue.command("list")
@click.option("-s", "--status", "statuses", type=click.Choice(get_args(Status)), multiple=True, help="Can be repeated.")
@click.option("-a", "--assignee", metavar="WHO", shell_complete=completion.everyone)
@click.option("--parent", metavar="ISSUE", shell_complete=completion.open_issues, help="Only its children.")
@click.option("-l", "--label", "labels", metavar="NAME", multiple=True, help="Repeat it for any of several.")
@click.option("-q", "--search", metavar="WORDS")
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=50, show_default=True)
@click.option("--offset", type=click.IntRange(min=0), default=0, help="Skip this many.")
@company_option
@json_option
def list_issues(company: str | None, as_json: bool, **filters: Any) -> None:
    """List issues."""
    verbs = Verbs.from_environment(company)
    issues = verbs.list_issues(**filters)
    if as_json:
        print_json(issues)
    elif issues:
        from tracker.client.display import print_issues  # scripts do not pay for loading rich

        print_issues(issues, verbs.names(issues[0]["companyId"]))
    else:
        say("No issues match.")
    if len(issues) == filters["limit"]:
        say(f"There may be more: --offset {filters['offset'] + len(issues)} goes on.", aside=True)


@issue.command()
@issue_argument
@click.option("--comments", type=click.IntRange(min=1), default=20, show_default=True, help="How many of the latest.")
@json_option
def show(name: str, comments: int, as_json: bool) -> None:
    """Show an issue: what it waits for, its pull request, children, attempts, stages and comments."""
    verbs = Verbs.from_environment()
    found = verbs.show_issue(name, comments)
    if as_json:
        print_json(found)
    else:
        from tracker.client.issue_page import print_issue

        print_issue(found, verbs.names(found["companyId"]))


@issue.command()
@issue_argument
@click.argument("text", required=False)
@file_option
@json_option
def comment(name: str, text: str | None, file: BinaryIO | None, as_json: bool) -> None:
    """Comment on an issue. A verdict in the text, such as /approve, counts."""
    body = require_text(text, file, "the comment")
    added = Verbs.from_environment().comment(name, body)
    if as_json:
        print_json(added)
    else:
        say(f"Commented on {name}. {(added['verdict'] or {}).get('reason') or ''}".rstrip())


for command in (*editing.COMMANDS, *reviewing.COMMANDS, *findings.COMMANDS, *waits.COMMANDS):
    issue.add_command(command)
