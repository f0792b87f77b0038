"""`baton runs`."""

from typing import Any

import click

from tracker.cli import completion
from tracker.cli.everyday import company_option, json_option, print_json, say
from tracker.client.verbs import Verbs

STATUSES = ("running", "succeeded", "failed", "cancelled", "timed_out", "paused")


@click.command()
@click.argument("issue", required=False, shell_complete=completion.open_issues)
@click.option("-a", "--agent", metavar="AGENT", shell_complete=completion.agents)
@click.option("-s", "--status", "statuses", type=click.Choice(STATUSES), multiple=True, help="Can be repeated.")
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@company_option
@json_option
def runs(company: str | None, as_json: bool, **filters: Any) -> None:
    """List the runs of the company, or of one ISSUE, newest first. `baton logs` has what they printed.

    A worker's run starts when it begins to wait for work, so its time includes that wait.

    \b
        baton runs --agent dev --status failed
    """
    verbs = Verbs.from_environment(company)
    found = verbs.runs(**filters)
    if as_json:
        print_json(found)
    elif found:
        from tracker.client.display import print_runs  # scripts do not pay for loading rich

        print_runs(found, verbs.names(found[0]["companyId"]))
    else:
        say("No runs match.")
