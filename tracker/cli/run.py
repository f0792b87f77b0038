"""`baton run`."""

import logging
import sys
from typing import Any

import click

from tracker.cli.running import SETTINGS, log_to, make_runner, runner_parameters
from tracker.client.errors import ClientError
from tracker.client.http import Json, issue_path
from tracker.client.text import one_line
from tracker.runner.reports import recover
from tracker.runner.supervision import NOT_LAUNCHED, Run

log = logging.getLogger("tracker.runner")

CLAIMABLE = ["backlog", "todo", "blocked", "in_progress", "in_review"]


class _Aside(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"baton: {one_line(record.getMessage())}", err=True)


@click.command(context_settings=SETTINGS)
@click.option("--issue", metavar="ISSUE", help="Check this issue out first, and do not start without its lock.")
@runner_parameters
def run(issue: str | None, **settings: Any) -> None:
    """Run COMMAND as a run of the agent whose key is in BATON_AGENT_KEY, and exit with its status.

    The command gets the run's token as BATON_TOKEN and PAPERCLIP_API_KEY. It is stopped, with everything that it
    started, when the run is cancelled or its lease cannot be proved.
    """
    log_to(_Aside())
    try:
        runner = make_runner(**settings)
        recover(runner.journal, runner.agent, runner.grace)
        with Run(runner) as opened:
            runner.interrupts.listen()
            opened.lease.keep()
            ending = opened.execute(_check_out(opened, issue) if issue is not None else None)
    except ClientError as error:
        error.show()
        sys.exit(NOT_LAUNCHED)
    if ending.reason:
        log.warning("%s", ending.reason)
    sys.exit(ending.exit_status)


def _check_out(run: Run, issue: str) -> Json:
    path = f"{issue_path(issue)}/checkout"
    return dict(run.client.post(path, agentId=run.opened["agentId"], expectedStatuses=CLAIMABLE))
