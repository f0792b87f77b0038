"""What `baton run`, `baton work` and `baton up` share."""

import logging
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from tracker.client.environment import agent_client
from tracker.client.errors import ClientError
from tracker.runner.interrupts import Interrupts
from tracker.runner.journal import Journal
from tracker.runner.supervision import CANNOT_EXECUTE, NOT_FOUND, Runner

Command = TypeVar("Command", bound=Callable[..., Any])

SETTINGS = {"allow_interspersed_args": False}  # what follows COMMAND is its own, even without `--`
_OPTIONS = (
    click.option(
        "--lease",
        type=click.IntRange(1, 86_400),
        default=60,
        show_default=True,
        metavar="SECONDS",
        help="How long the run outlives its last heartbeat, and so the longest outage that it rides out.",
    ),
    click.option(
        "--grace",
        type=click.IntRange(0, 86_400),
        default=10,
        show_default=True,
        metavar="SECONDS",
        help="How long a stopped command has between SIGTERM and SIGKILL.",
    ),
    click.option(
        "--journal",
        type=click.Path(file_okay=False, path_type=Path),
        envvar="BATON_JOURNAL",
        help="Where runs are recorded. Default: $BATON_JOURNAL, else baton/journal in your user state directory.",
    ),
)


def runner_options(function: Command) -> Command:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def runner_parameters(function: Command) -> Command:
    return runner_options(click.argument("command", nargs=-1, required=True)(function))


def make_runner(command: tuple[str, ...], lease: int, grace: int, journal: Path | None) -> Runner:
    """Finds the program first, so that a typing error costs no issue an attempt."""
    agent, (name, *arguments) = agent_client(), command
    if not (program := shutil.which(name)):
        exists = os.sep in name and os.path.lexists(name)
        ClientError(f"Cannot run {name}: {'it is not an executable file' if exists else 'no such command'}.").show()
        sys.exit(CANNOT_EXECUTE if exists else NOT_FOUND)
    absolute = str(Path(program).absolute())  # the command may start in another directory
    return Runner(agent, (absolute, *arguments), lease, grace, Journal(journal), Interrupts())


def log_to(handler: logging.Handler) -> None:
    logger = logging.getLogger("tracker")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
