"""The commands of `baton issue` that begin and end a wait."""

from collections.abc import Iterator
from typing import BinaryIO

import click

from tracker.cli import completion
from tracker.cli.everyday import company_option, file_option, issue_argument, json_option, print_json, require_text, say
from tracker.client.errors import ClientError, Refused
from tracker.client.http import Json
from tracker.client.verbs import Verbs

PAGE = 100


@click.command()
@issue_argument
@click.argument("text", required=False)
@file_option
@click.option("-o", "--option", "options", metavar="TEXT", multiple=True, help="An answer to suggest. Can be repeated.")
@json_option
def ask(name: str, text: str | None, file: BinaryIO | None, options: tuple[str, ...], as_json: bool) -> None:
    """Ask the responsible person. The issue waits, and comes back to you with the answer."""
    question = Verbs.from_environment().ask(name, require_text(text, file, "the question"), options)
    if as_json:
        print_json(question)
    else:
        say(f"Asked. {name} waits for the answer, so stop working on it.")


@click.command()
@issue_argument
@click.argument("text", required=False)
@file_option
@click.option("--question", metavar="ID", help="Needed only if several are open.")
@json_option
def answer(name: str, text: str | None, file: BinaryIO | None, question: str | None, as_json: bool) -> None:
    """Answer an issue's open question."""
    answered = Verbs.from_environment().answer(name, require_text(text, file, "your answer"), question)
    if as_json:
        print_json(answered)
    else:
        say(f"Answered the question on {name}.")


@click.command()
@click.argument("name", metavar="[ISSUE]", required=False, shell_complete=completion.open_issues)
@click.option("--all", "every", is_flag=True, help="Every issue that was handed to a person after its last attempt.")
@company_option
@json_option
def retry(name: str | None, every: bool, company: str | None, as_json: bool) -> None:
    """Offer an issue to its agent again now, with all of its attempts."""
    if every == (name is not None):
        raise click.UsageError("Name one issue, or give --all.")
    verbs, retried, refused = Verbs.from_environment(company), list[Json](), 0
    for each in list(_handed_over(verbs))[::-1] if name is None else [name]:
        try:
            retried.append(verbs.retry(each))
        except Refused as refusal:
            if not every:
                raise
            refused += 1
            say(f"{each}: {refusal.sentence}", aside=True)
        else:
            if not as_json:
                say(f"{retried[-1]['identifier']}: {retried[-1]['waitingFor']['summary']}.")
    if as_json:
        print_json(retried if every else retried[0])
    elif not retried and not refused:
        say("No issue has run out of attempts.")
    if refused:
        raise ClientError(f"{refused} of {refused + len(retried)} issues could not be offered again.")


def _handed_over(verbs: Verbs) -> Iterator[str]:
    offset = 0
    while page := verbs.list_issues(waiting_for=["attempts_exhausted"], limit=PAGE, offset=offset):
        yield from (issue["identifier"] for issue in page)
        offset += len(page)


COMMANDS = (ask, answer, retry)
