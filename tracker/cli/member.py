"""`baton member`."""

from typing import Any

import click

from tracker.cli.everyday import company_option, json_option, print_json, read_secret, say
from tracker.client.errors import Refused
from tracker.client.verbs import Verbs


@click.group()
def member() -> None:
    """Add people."""


@member.command()
@click.argument("username")
@click.option("--role", type=click.Choice(["admin", "member", "viewer"]), default="member", show_default=True)
@click.option("--email", metavar="ADDRESS", help="Where their mail goes.")
@click.option("--password", "with_password", is_flag=True, help="Ask for one, or read it from standard input.")
@click.option("--key", is_flag=True, help="Make a key for `baton login`, and print it alone on standard output.")
@click.option("--existing", is_flag=True, help="They have this login already, from another company or from before.")
@company_option
@json_option
def add(with_password: bool, company: str | None, as_json: bool, **fields: Any) -> None:
    """Add a person to the company. It takes an instance admin; other admins invite people in the desk.

    \b
        baton member add ann --email ann@example.com --password --key
    """
    verbs = Verbs.from_environment(company)
    password = read_secret(f"A password for {fields['username']}", twice=True) if with_password else None
    try:
        added = verbs.add_member(password=password, **fields)
    except Refused as refusal:
        if isinstance(refusal.details, dict) and refusal.details.get("field") == "existingLogin":
            raise refusal.with_advice("To confirm it, give --existing.") from None
        raise
    if as_json:
        print_json(added)
        return
    say(f"Added {added['username']}, with the role {added['role']}.", aside=fields["key"])
    if not (with_password or fields["existing"]):
        say(
            'They have no password for the desk yet. "Make a reset link", on their page, lets them set one.', aside=True
        )
    if fields["key"]:
        say(f"Their key, for `baton login {verbs.client.url}`, is shown only once:", aside=True)
        say(added["token"])
