"""`baton agent`."""

import click

from tracker.cli.everyday import company_option, json_option, print_json, say
from tracker.client.verbs import Verbs


@click.group()
def agent() -> None:
    """Add agents."""


@agent.command()
@click.argument("name")
@click.option("--role", help="What it does, such as engineer or qa.")
@click.option("--reports-to", metavar="AGENT", help="Its manager.")
@click.option(
    "--on-lost-run",
    type=click.Choice(["retry", "confirm"]),
    help="With confirm, a lost run's issues wait until its process is known to be gone.  [default: retry]",
)
@company_option
@json_option
def add(
    name: str, role: str | None, reports_to: str | None, on_lost_run: str | None, company: str | None, as_json: bool
) -> None:
    """Add an agent and print its key, alone on standard output:

    \b
        export BATON_AGENT_KEY=$(baton agent add Dev)
    """
    added = Verbs.from_environment(company).add_agent(name, role, reports_to, on_lost_run)
    if as_json:
        print_json(added)
    else:
        say(f"Added {added['name']}. Its key, for BATON_AGENT_KEY, is shown only once:", aside=True)
        say(added["token"])
