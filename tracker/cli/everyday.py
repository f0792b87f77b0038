"""Options and output that the everyday commands share."""

import json
import sys
from typing import BinaryIO

import click

from tracker.cli import completion
from tracker.client.errors import ClientError
from tracker.client.text import decode, printable

MAX_FILE_BYTES = 4 * 1024 * 1024 + 4  # the longest text that the server takes, in its widest encoding

issue_argument = click.argument("name", metavar="ISSUE", shell_complete=completion.open_issues)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the server's reply as JSON.")
company_option = click.option("--company", help="Its prefix, name or id, if you belong to more than one.")
file_option = click.option(
    "-f", "--file", type=click.File("rb"), help="Read the text from this file; - is standard input."
)


def read_text(text: str | None, file: BinaryIO | None) -> str | None:
    """The text given on the command line, or in a file, or with `-` on standard input."""
    if file and text is not None:
        raise click.UsageError("Give the text or --file, not both.")
    if text == "-":
        file = sys.stdin.buffer
    if file is None:
        return text
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ClientError("The text is larger than 4 MB. Send a shorter one.")
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        raise ClientError(f"The text's encoding is unclear, from byte {error.start}. Save it as UTF-8.") from None


def require_text(text: str | None, file: BinaryIO | None, what: str) -> str:
    if text is None and file is None and not sys.stdin.isatty():
        text = "-"
    found = read_text(text, file)
    if not found or found.isspace():
        raise click.UsageError(f"Give {what}: as TEXT, with --file, or on standard input.")
    return found


def read_secret(what: str, *, twice: bool = False) -> str:
    """Typed unseen, or from standard input, and so never in the shell's history or the list of processes."""
    if sys.stdin.isatty():
        return str(click.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))
    if not (secret := (read_text("-", None) or "").rstrip("\n")):
        raise click.UsageError(f"{what} was expected on standard input, which is empty.")
    return secret


def print_json(reply: object) -> None:
    click.echo(json.dumps(reply, indent=2))


def say(sentence: str, *, aside: bool = False) -> None:
    click.echo(printable(sentence), err=aside)
