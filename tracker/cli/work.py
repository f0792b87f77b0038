"""`baton work`."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any, get_args

import click

from tracker.cli.everyday import say
from tracker.cli.running import SETTINGS, log_to, make_runner, runner_options
from tracker.client.durations import seconds_in
from tracker.client.environment import agent_client
from tracker.client.errors import ClientError
from tracker.client.verbs import Duty
from tracker.duties.settings import Forge, Settings
from tracker.presets import PRESETS
from tracker.runner.idleness import Idleness
from tracker.runner.interrupts import Interrupts
from tracker.runner.journal import Journal
from tracker.runner.pruning import pruning
from tracker.runner.status import StatusDisplay
from tracker.runner.supervision import Runner
from tracker.runner.worker import Worker
from tracker.runner.worktrees import Worktrees
from tracker.workspaces.directory import WorkspaceDirectory, default_root
from tracker.workspaces.errors import WorkspaceError
from tracker.workspaces.git import find_repository

_FOR_A_DUTY = ("preset", "model", "instructions", "prompt", "wrapper", "skip_permissions", "forge_repository", "source")


@click.command(context_settings=SETTINGS)
@click.option(
    "--concurrency", type=click.IntRange(1, 256), default=1, show_default=True, help="How many commands run at once."
)
@click.option(
    "--max-attempts",
    type=click.IntRange(1, 20),
    default=3,
    show_default=True,
    help="After this many runs that do not move an issue, it goes to a person.",
)
@click.option(
    "--backoff",
    type=click.IntRange(0, 86_400),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long an issue waits after such a run. It doubles each time.",
)
@click.option(
    "--only",
    type=click.Choice(get_args(Duty)),
    multiple=True,
    help="Claim nothing else. Can be repeated.",
)
@click.option("--timeout", type=seconds_in, metavar="TIME", help="Stop a command that runs for longer, such as 30m.")
@click.option("--silence", type=seconds_in, metavar="TIME", help="Stop a command that prints nothing for this long.")
@click.option("--logs/--no-logs", default=True, help="Send the command's output to the server, with secrets masked.")
@click.option("--until-idle", is_flag=True, help="Exit when no issue is ready and no command is running.")
@click.option(
    "--worktrees",
    "repository",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="REPO",
    help="Start the command in a git worktree of REPO, one for each issue.",
)
@click.option(
    "--worktree-root",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the worktrees go. Default: REPO.worktrees.",
)
@click.option("--base", metavar="BRANCH", help="What work starts from. Default: the branch that is checked out.")
@click.option("--remote", metavar="NAME", help="Take the base from this remote. With --does, also push to it.")
@click.option(
    "--does",
    type=click.Choice(get_args(Duty)),
    help="As in baton.toml: claim only this, give the command a prompt, and commit, decide or merge for it.",
)
@click.option("--preset", type=click.Choice(list(PRESETS)), help="With --does: a coding CLI. COMMAND is more flags.")
@click.option("--model", help="With --preset.")
@click.option("--skip-permissions", is_flag=True, help="With --preset: turn the CLI's own safeguards off.")
@click.option("--instructions", metavar="TEXT", help="With --does: more for the prompt.")
@click.option("--prompt", type=click.Path(path_type=Path), metavar="FILE", help="With --does: a template of your own.")
@click.option("--wrapper", type=shlex.split, metavar="WORDS", help="With --does: a command that starts the command.")
@click.option("--forge-repository", metavar="NAME", help="For pull requests. Default: from the remote's address.")
@click.option("--source", metavar="NAME", help="The webhook source that opens pull requests, if there are several.")
@runner_options
@click.argument("command", nargs=-1)
def work(
    concurrency: int,
    max_attempts: int,
    backoff: int,
    until_idle: bool,
    repository: Path | None,
    worktree_root: Path | None,
    only: tuple[str, ...] = (),
    timeout: float | None = None,
    silence: float | None = None,
    logs: bool = True,
    base: str | None = None,
    remote: str | None = None,
    does: Duty | None = None,
    **settings: Any,
) -> None:
    """Wait for work as the agent whose key is in BATON_AGENT_KEY, and run COMMAND once for each issue.

    The command starts as under `baton run`, holding the issue that BATON_ISSUE names. It should submit the issue,
    or decide it if BATON_ISSUE_STATUS is in_review. Exit status 75 reports an outage, which spends no attempt.

    With --does, the command need know nothing of Baton, and the repository is by default the current one.
    """
    given = {name: value for name in _FOR_A_DUTY if (value := settings.pop(name, None))}
    if does and set(only) - {does}:
        raise click.UsageError("--does says what is claimed. Leave --only out.")
    if given and not does:
        raise click.UsageError(f"--{next(iter(given)).replace('_', '-')} needs --does.")
    if not (does or settings["command"]):
        raise click.UsageError("Missing argument 'COMMAND...'.")
    if does or (repository and (base or remote)):
        from tracker.duties import performing  # a plain worker does not pay for loading it

        worktrees: Worktrees | None = performing.worktrees_for(repository or Path.cwd(), worktree_root, base, remote)
    elif base or remote:
        raise click.UsageError("--base and --remote need --worktrees REPO or --does.")
    else:
        worktrees = _worktrees(repository, worktree_root)
    perform = idleness = None
    if does and worktrees:
        duty = _duty(does, settings["command"], given)
        perform, only = performing.performer(duty, worktrees), (does,)
        runner = Runner(
            agent_client(), (), settings["lease"], settings["grace"], Journal(settings["journal"]), Interrupts()
        )
        idleness = Idleness(runner.agent, 1) if until_idle else None
        say("\n".join(performing.cautions([duty])), aside=True)
    else:
        runner = make_runner(**settings)
    display = StatusDisplay(concurrency)
    log_to(display)
    runner.interrupts.listen()
    with display.shown(), ExitStack() as stack:
        if worktrees:
            stack.enter_context(pruning(worktrees, runner.agent, runner.interrupts, at_end=bool(does)))
        limits = concurrency, max_attempts, backoff, until_idle
        Worker(runner, display, *limits, worktrees, only, timeout, silence, logs, perform, idleness).work()


def _duty(does: Duty, command: tuple[str, ...], given: dict[str, Any]) -> Settings:
    forge = Forge(given.pop("forge_repository", None), given.pop("source", None))
    wrapper, template = tuple(given.pop("wrapper", ())), given.pop("prompt", None)
    return Settings(does, command, wrapper=wrapper, template=template, forge=forge, **given)


def _worktrees(repository: Path | None, root: Path | None) -> Worktrees | None:
    if repository is None:
        if root:
            raise click.UsageError("--worktree-root needs --worktrees REPO.")
        return None
    try:
        find_repository(repository)
    except WorkspaceError as error:
        raise ClientError(str(error)) from error
    return Worktrees(repository, WorkspaceDirectory(root or default_root(repository)))
