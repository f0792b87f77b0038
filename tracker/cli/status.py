"""`baton status`."""

import click

from tracker.cli.everyday import company_option, json_option, print_json
from tracker.client.verbs import Verbs


@click.command()
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="Rows in a section.")
@company_option
@json_option
def status(limit: int, company: str | None, as_json: bool) -> None:
    """Show what is running, what waits for whom and why, and what is stuck."""
    verbs = Verbs.from_environment(company)
    found = verbs.status(limit)
    if as_json:
        print_json(found)
    else:
        from tracker.client.display import print_status  # scripts do not pay for loading rich

        print_status(found, verbs.names(found["companyId"]))
