"""`baton work`."""

from pathlib import Path
from typing import Any

import click

from tracker.cli.running import SETTINGS, log_to, make_runner, runner_parameters
from tracker.client.durations import seconds_in
from tracker.client.errors import ClientError
from tracker.runner.status import StatusDisplay
from tracker.runner.worker import Worker
from tracker.runner.worktrees import Worktrees
from tracker.workspaces.directory import WorkspaceDirectory, default_root
from tracker.workspaces.errors import WorkspaceError
from tracker.workspaces.git import find_repository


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
    type=click.Choice(["work", "review", "check", "merge"]),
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
@runner_parameters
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
    **settings: Any,
) -> None:
    """Wait for work as the agent whose key is in BATON_AGENT_KEY, and run COMMAND once for each issue.

    The command starts as under `baton run`, holding the issue that BATON_ISSUE names. It should submit the issue,
    or decide it if BATON_ISSUE_STATUS is in_review. Exit status 75 reports an outage, which spends no attempt.
    """
    worktrees = _worktrees(repository, worktree_root)
    runner = make_runner(**settings)
    display = StatusDisplay(concurrency)
    log_to(display)
    runner.interrupts.listen()
    with display.shown():
        Worker(
            runner, display, concurrency, max_attempts, backoff, until_idle, worktrees, only, timeout, silence, logs
        ).work()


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
