"""`baton init`, `baton apply` and `baton prompt`."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from tracker.cli.everyday import company_option, issue_argument, say
from tracker.client.environment import everyday_client
from tracker.client.errors import ClientError
from tracker.client.verbs import Verbs, duty_for
from tracker.duties.briefing import Briefing
from tracker.duties.job import abilities
from tracker.duties.performing import worktrees_for
from tracker.duties.prompts import Prompt
from tracker.duties.settings import Settings
from tracker.presets import PRESETS
from tracker.team import applying, file
from tracker.team.keys import Keys
from tracker.team.starter import Findings, starter
from tracker.team.tables import RepositoryTable
from tracker.workspaces.errors import WorkspaceError

file_option = click.option(
    "--file",
    "path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help=f"Default: the {file.NAME} here, or further up in this repository.",
)


@click.command()
@click.option("--force", is_flag=True, help="Replace the file if there is one.")
def init(force: bool) -> None:
    """Write a first baton.toml, from this repository's tests and the coding CLIs that are installed."""
    worktrees = worktrees_for(Path.cwd())
    path = worktrees.repository / file.NAME
    if path.exists() and not force:
        raise ClientError(f"{path} exists already. Edit it, or give --force to replace it.")
    assert worktrees.base
    found, approver = Findings.of(worktrees.repository, worktrees.base), _my_name()
    try:
        path.write_text(starter(found, approver), encoding="utf-8")
    except OSError as error:
        raise ClientError(f"Cannot write {path}: {error.strerror}.") from None
    say(f"Wrote {path}. Work is merged into {found.base} once {approver} approves it.")
    if found.presets:
        say(f"Coding CLIs: {', '.join(found.presets)}.")
    else:
        say(f"No coding CLI was found, so nobody writes code yet. Install one of {', '.join(PRESETS)} and run")
        say("`baton init --force`, or give the agent dev a command in the file.")
    say(f"Tests: {' '.join(found.tests)}" if found.tests else "No test command was found. Add yours in the file.")
    say('Next: `baton up`, and in another terminal `baton issue create "TITLE"`.')


def _my_name() -> str:
    with suppress(ClientError):
        me = replace(everyday_client(), patience=0, timeout=5).get("/me")
        if me["type"] == "user":
            return str(me["name"])
    return "admin"  # the first login of the server that `baton up` starts


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@file_option
@company_option
def apply(dry_run: bool, path: Path | None, company: str | None) -> None:
    """Make the server's agents, default policy and rules agree with baton.toml, all at once or not at all."""
    team, verbs = file.read(path), Verbs.from_environment(company)
    changes = applying.apply(team, verbs, Keys(verbs.client.url, team.root), dry_run=dry_run).changes
    for change in changes:
        say(change)
    say(("Nothing was changed, as this is a dry run." if dry_run else "Applied.") if changes else "Nothing to change.")


@click.command()
@issue_argument
@click.option("--agent", help="Default: the one in baton.toml that the issue waits for.")
@file_option
def prompt(name: str, agent: str | None, path: Path | None) -> None:
    """Print the prompt that an agent would get for the issue now."""
    verbs = Verbs.from_environment()
    issue, team = verbs.issue(name), file.read(path) if path or agent or file.find() else None
    names = verbs.names(issue["companyId"])
    settings = Settings(duty_for(issue), ("true",))
    if team:
        assignee = team.agent_called(names.get(issue["assigneeAgentId"], ""))
        fitting = [each for each in team.team.agents if team.team.agents[each].does == settings.does]
        agent = team.require_agent(agent) if agent else assignee if assignee in fitting else next(iter(fitting), None)
        settings = team.settings(agent) if agent else settings
    briefing = Briefing(verbs.client, issue, names)
    facts = briefing.facts()
    if settings.does == "review" and issue["revision"]:
        ids = (id for id, each in names.items() if agent and each.casefold() == agent.casefold())
        table = team.team.repository if team else RepositoryTable()
        repository = worktrees_for(team.root if team else Path.cwd(), None, table.base, table.remote).source
        try:
            commit = repository.commit_for(issue["revision"])
            change = repository.change(repository.tip(), commit)
        except WorkspaceError as error:
            raise ClientError(str(error)) from None
        facts |= briefing.change_facts(repository, commit, change, next(ids, issue["assigneeAgentId"]))
    text = Prompt(settings).render(facts, **abilities(settings))
    if sys.stdout.isatty():
        say(text)
    else:
        click.echo(text.encode(errors="replace"), nl=False)
