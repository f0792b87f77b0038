"""The commands of `baton issue` that hand work in, and decide on it."""

from typing import Any, BinaryIO

import click

from tracker.cli import findings
from tracker.cli.everyday import file_option, issue_argument, json_option, print_json, read_text, require_text, say
from tracker.client.errors import ClientError, Refused
from tracker.client.verbs import Verbs


@click.command()
@issue_argument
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


@click.command("open-pr")
@issue_argument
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


def _verdict_command(command_name: str, outcome: str, summary: str, done: str) -> click.Command:
    @click.command(command_name, help=summary)
    @issue_argument
    @click.argument("text", required=False)
    @file_option
    @click.option("--opening", metavar="ID", help="Decide only this opening, as `baton issue show` printed it.")
    @click.option("--revision", help="Decide only if this is still the issue's revision.")
    @click.option("--finding", "findings", metavar="[PATH[:LINE]:] TEXT", multiple=True, help="Can be repeated.")
    @click.option("--resolves", metavar="ID", multiple=True, help="Another's finding that has been dealt with.")
    @click.option("--override", is_flag=True, help="As an admin, settle this one stage without a vote, on the record.")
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
            say(f"{done} {name}{' by an override' if more['override'] else ''}.")

    return decide


COMMANDS = (
    submit,
    open_pull_request,
    _verdict_command("approve", "approved", "Approve the pending stage. TEXT is your reason.", "Approved"),
    _verdict_command("request-changes", "changes_requested", "Send the work back. TEXT is your reason.", "Sent back"),
)
