"""`baton issue`."""

from typing import Any, BinaryIO, get_args

import click

from tracker.cli import findings, waits
from tracker.cli.everyday import company_option, file_option, json_option, print_json, read_text, require_text, say
from tracker.client.errors import ClientError, Refused
from tracker.client.verbs import Priority, Status, Verbs


@click.group()
def issue() -> None:
    """Create, read, submit and review issues.

    ISSUE is an identifier such as ACM-12, or an id. WHO is an agent's name, a username, an id, or `me`.
    """


@issue.command()
@click.argument("title")
@click.option("-d", "--description", metavar="TEXT", help="What is to be done.")
@file_option
@click.option("-a", "--assignee", metavar="WHO", help="Left out, any agent may take it.")
@click.option("--reviewer", "reviewers", metavar="WHO", multiple=True, help="Adds a review stage. Repeat for a pool.")
@click.option("--approver", "approvers", metavar="WHO", multiple=True, help="Adds an approval stage after it.")
@click.option("--priority", type=click.Choice(get_args(Priority)))
@click.option("--status", type=click.Choice(["backlog", "todo"]), default="todo", show_default=True)
@click.option("--parent", metavar="ISSUE")
@click.option("--blocked-by", metavar="ISSUE", multiple=True)
@click.option("-l", "--label", "labels", metavar="NAME", multiple=True, help="Can be repeated.")
@company_option
@json_option
def create(description: str | None, file: BinaryIO | None, company: str | None, as_json: bool, **fields: Any) -> None:
    """Create an issue and print its identifier."""
    text = read_text(description, file)
    created = Verbs.from_environment(company).create_issue(description=text, **fields)
    if as_json:
        print_json(created)
    else:
        say(created["identifier"])


@issue.command("list")
@click.option("-s", "--status", "statuses", type=click.Choice(get_args(Status)), multiple=True, help="Can be repeated.")
@click.option("-a", "--assignee", metavar="WHO")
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
@click.argument("name", metavar="ISSUE")
@click.option("--comments", type=click.IntRange(min=1), default=20, show_default=True, help="How many of the latest.")
@json_option
def show(name: str, comments: int, as_json: bool) -> None:
    """Show an issue with its stages, decisions and comments."""
    verbs = Verbs.from_environment()
    found = verbs.show_issue(name, comments)
    if as_json:
        print_json(found)
    else:
        from tracker.client.display import print_issue

        print_issue(found, verbs.names(found["companyId"]))


@issue.command()
@click.argument("name", metavar="ISSUE")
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


@issue.command()
@click.argument("name", metavar="ISSUE")
@click.argument("text", required=False)
@file_option
@click.option("--revision", help="What the reviewers are to approve, such as a commit id.")
@json_option
def submit(name: str, text: str | None, file: BinaryIO | None, revision: str | None, as_json: bool) -> None:
    """Hand in finished work: to its reviewers, or as done if it has none."""
    note = read_text(text, file) or None
    submitted = Verbs.from_environment().submit(name, note, revision)
    if as_json:
        print_json(submitted)
    else:
        say(f"Submitted {submitted['identifier']}. It is now {submitted['status']}.")


@issue.command("open-pr")
@click.argument("name", metavar="ISSUE")
@click.argument("repository")
@click.argument("branch")
@click.option("--base", help="The target branch. Left out, the repository's default.")
@click.option("--source", help="The webhook source, if several have a token.")
@json_option
def open_pull_request(name: str, as_json: bool, **order: str | None) -> None:
    """Have Baton open and link a pull request for a BRANCH that is pushed. REPOSITORY is such as acme/shop."""
    asked = Verbs.from_environment().open_pull_request(name, **order)
    if as_json:
        print_json(asked)
    else:
        say(f"Baton is opening it. If the forge refuses, {name} is flagged for a person.")


def _verdict_command(command_name: str, outcome: str, summary: str, done: str) -> None:
    @issue.command(command_name, help=summary)
    @click.argument("name", metavar="ISSUE")
    @click.argument("text", required=False)
    @file_option
    @click.option("--opening", metavar="ID", help="Decide only this opening, as `baton issue show` printed it.")
    @click.option("--revision", help="Decide only if this is still the issue's revision.")
    @click.option("--finding", "findings", metavar="[PATH[:LINE]:] TEXT", multiple=True, help="Can be repeated.")
    @click.option("--resolves", metavar="ID", multiple=True, help="Another's finding that has been dealt with.")
    @json_option
    def decide(
        name: str, text: str | None, file: BinaryIO | None, opening: str | None, as_json: bool, **more: Any
    ) -> None:
        reason = require_text(text, file, "your reason")
        try:
            more["findings"] = [findings.read_finding(each) for each in more["findings"]]
            decision = Verbs.from_environment().decide(name, outcome, reason, opening, **more)
        except Refused as refusal:
            if refusal.code == "already_decided" and not opening:
                raise ClientError("You have voted. To decide a further stage, name it with --opening.") from None
            raise
        if as_json:
            print_json(decision)
        else:
            say(f"{done} {name}.")


_verdict_command("approve", "approved", "Approve the pending stage. TEXT is your reason.", "Approved")
_verdict_command("request-changes", "changes_requested", "Send the work back. TEXT is your reason.", "Sent back")
for command in (*findings.COMMANDS, *waits.COMMANDS):
    issue.add_command(command)
