"""`baton inbox`."""

import click

from tracker.cli.everyday import json_option, print_json, say
from tracker.client.verbs import Verbs


@click.command()
@json_option
def inbox(as_json: bool) -> None:
    """Show the work and the reviews that wait for you."""
    rows = Verbs.from_environment().inbox()
    if as_json:
        print_json(rows)
    elif rows:
        from tracker.client.display import print_inbox  # scripts do not pay for loading rich

        print_inbox(rows)
    else:
        say("Nothing waits for you.")
