"""`baton agent`."""

import click

from tracker.cli import completion
from tracker.cli.everyday import company_option, json_option, print_json, say
from tracker.client.verbs import Verbs


@click.group()
def agent() -> None:
    """Add, list, pause and resume agents."""


@agent.command()
@click.argument("name")
@click.option("--role", help="What it does, such as engineer or qa.")
@click.option("--reports-to", metavar="AGENT", shell_complete=completion.agents, help="Its manager.")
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


@agent.command("list")
@click.option("--all", "retired_too", is_flag=True, help="Also those that are retired.")
@company_option
@json_option
def list_agents(retired_too: bool, company: str | None, as_json: bool) -> None:
    """List the company's agents. `baton status` shows what they are doing."""
    verbs = Verbs.from_environment(company)
    agents = verbs.agents(retired_too=retired_too)
    if as_json:
        print_json(agents)
    elif agents:
        from tracker.client.display import print_agents  # scripts do not pay for loading rich

        print_agents(agents, verbs.names(verbs.company_id))
    else:
        say("There are no agents. `baton agent add NAME` adds one.")


@agent.command()
@click.argument("name", metavar="AGENT", shell_complete=completion.agents)
@company_option
@json_option
def pause(name: str, company: str | None, as_json: bool) -> None:
    """Cancel an agent's runs, and give it no more work."""
    paused = Verbs.from_environment(company).pause_agent(name)
    if as_json:
        print_json(paused)
    else:
        say(f"{paused['name']} is paused: its runs are cancelled, and reviews pass it over until you resume it.")


@agent.command()
@click.argument("name", metavar="AGENT", shell_complete=completion.agents)
@company_option
@json_option
def resume(name: str, company: str | None, as_json: bool) -> None:
    """Let a paused agent work again."""
    resumed = Verbs.from_environment(company).resume_agent(name)
    if as_json:
        print_json(resumed)
    else:
        say(f"{resumed['name']} is active{', but over its budget for today' if resumed['overBudget'] else ''}.")
