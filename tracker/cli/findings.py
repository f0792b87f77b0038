"""The commands of `baton issue` that are about the change, and what was found in it."""

import re
import sys
from typing import BinaryIO

import click

from tracker.cli.everyday import file_option, issue_argument, json_option, print_json, require_text, say
from tracker.client.http import Json
from tracker.client.verbs import Verbs

# As a compiler writes it. A path without a line needs a dot or a slash, so that "Note: ..." is text.
_PLACE = re.compile(r"(?P<path>[^:\n]+):(?P<line>[0-9]+)(?::[0-9]+)?(?::\s*|\s+)|(?P<file>[^:\s]*[./][^:\s]*):\s+")


def read_finding(text: str) -> Json:
    place = _PLACE.match(text)
    if place is None or (" " in (place["path"] or "") and not re.search(r"\.\w+$", place["path"])):
        return {"body": text}
    line = int(place["line"][:20]) if place["line"] else None
    return {"path": place["path"] or place["file"], "line": line, "body": text[place.end() :]}


@click.command()
@issue_argument
@click.option("--revision", help="Left out, the issue's.")
@json_option
def diff(name: str, revision: str | None, as_json: bool) -> None:
    """Print the diff of an issue's revision."""
    change = Verbs.from_environment().change(name, revision)
    if as_json:
        print_json(change)
        return
    if sys.stdout.isatty():
        say(change["diff"])
    else:
        click.echo(change["diff"].encode(), nl=False)
    if change["cut"] or (change["paths"] and not change["diff"]):
        say("The diff is cut. --json lists every path.", aside=True)
    if change["reportedBy"] == "author":
        say("This is the author's account, which nobody has confirmed.", aside=True)


@click.command("findings")
@issue_argument
@click.option("--all", "resolved_too", is_flag=True, help="Also those that are resolved.")
@json_option
def list_findings(name: str, resolved_too: bool, as_json: bool) -> None:
    """List an issue's open findings, with their replies."""
    verbs = Verbs.from_environment()
    found = verbs.findings(name, resolved_too=resolved_too)
    if as_json:
        print_json(found)
    elif found:
        from tracker.client.issue_page import print_findings

        print_findings(found, verbs.names(verbs.issue(name)["companyId"]))
    else:
        say("There are no findings." if resolved_too else "No finding is open.")


@click.command()
@issue_argument
@click.argument("text", required=False)
@file_option
@click.option("--blocking", is_flag=True, help="Its stage does not pass while it is open.")
@json_option
def finding(name: str, text: str | None, file: BinaryIO | None, blocking: bool, as_json: bool) -> None:
    """Raise a finding without deciding, and print its id. TEXT may start with its place, as in "a.py:12: Leaks"."""
    fields = read_finding(require_text(text, file, "the finding")) | {"blocking": blocking}
    raised = Verbs.from_environment().add_finding(name, fields)
    if as_json:
        print_json(raised)
    else:
        say(raised["id"])


@click.command()
@click.argument("id", metavar="FINDING")
@click.argument("text", required=False)
@file_option
@json_option
def reply(id: str, text: str | None, file: BinaryIO | None, as_json: bool) -> None:
    """Reply to a finding, by its id."""
    stored = Verbs.from_environment().reply(id, require_text(text, file, "your reply"))
    if as_json:
        print_json(stored)
    else:
        say("Replied. Only a reviewer's decision resolves a finding.")


COMMANDS = (diff, list_findings, finding, reply)
