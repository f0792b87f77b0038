"""`baton up`."""

import os
from pathlib import Path

import click

from tracker.cli.everyday import company_option, say
from tracker.cli.running import log_to, runner_options
from tracker.cli.team import file_option
from tracker.client.environment import everyday_client, server_url, variable
from tracker.client.errors import ClientError
from tracker.client.http import Client
from tracker.client.verbs import Verbs
from tracker.duties.performing import cautions
from tracker.runner.interrupts import Interrupts
from tracker.runner.journal import Journal
from tracker.runner.supervision import Runner
from tracker.team import applying, file
from tracker.team.display import TeamDisplay
from tracker.team.keys import Keys
from tracker.team.local_server import local_server_if_needed
from tracker.team.running import Team


@click.command()
@click.argument("agents", metavar="[AGENT]...", nargs=-1)
@click.option("--until-idle", is_flag=True, help="Exit once no agent has anything to do, now or after a back-off.")
@click.option("-v", "--verbose", is_flag=True, help="Show the commands' output too. `baton logs` has it either way.")
@file_option
@company_option
@runner_options
def up(
    agents: tuple[str, ...],
    until_idle: bool,
    verbose: bool,
    path: Path | None,
    company: str | None,
    lease: int,
    grace: int,
    journal: Path | None,
) -> None:
    """Apply baton.toml and run its agents, until Ctrl-C. If no server is named or running, start one.

    With AGENT, run only those, and need only their keys: in BATON_AGENT_KEY, or as `baton apply` has stored them.
    """
    described = file.read(path)
    names = list(dict.fromkeys(map(described.require_agent, agents))) or list(described.team.agents)
    if not names:
        raise ClientError(f"{file.NAME} has no agents. Add one, or run `baton apply`.")
    team, interrupts = Team.prepare(described, names), Interrupts()
    interrupts.listen()
    with local_server_if_needed() as data:
        clients = _clients(described, names, company or variable("BATON_COMPANY_ID"), is_part=bool(agents))
        for secret in "BATON_TOKEN", "BATON_AGENT_KEY", "BATON_COMPANY_ID":  # git and its filters would inherit them
            os.environ.pop(secret, None)
        shared = Runner(clients[names[0]], (), lease, grace, Journal(journal), interrupts)
        display = TeamDisplay(shared.agent, echo=verbose)
        log_to(display)
        say(f"The desk is at {display.desk}" + (f", and its login in {data.credentials}" if data else ""), aside=True)
        for caution in cautions([described.settings(name) for name in names]):
            say(caution, aside=True)
        team.run(clients, shared, display, until_idle=until_idle)


def _clients(described: file.TeamFile, names: list[str], company: str | None, *, is_part: bool) -> dict[str, Client]:
    keys = Keys(server_url(), described.root)
    if is_part:
        found = keys.for_agents(names, company)
        if not (missing := [name for name in names if name not in found]):
            return found
        if not _has_person():
            raise ClientError(
                f"There is no key for {', '.join(missing)}. Put it in BATON_AGENT_KEY, with commas between several."
                " `baton apply` makes the keys, and says where it keeps them."
            )
    applied = applying.apply(described, Verbs.from_environment(company), keys)
    for change in applied.changes:
        say(change, aside=True)
    return applied.clients


def _has_person() -> bool:
    try:
        return bool(everyday_client().get("/me")["type"] == "user")
    except ClientError:
        return False
