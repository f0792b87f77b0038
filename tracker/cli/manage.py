"""`baton manage` and `manage.py`."""

import os
import secrets
import sys
import warnings

import click
from django.core.management import ManagementUtility

from tracker.cli.data_option import data_option
from tracker.server import bootstrap
from tracker.server.data import DataDirectory

# These read only the code, so they start no database and create no data directory.
OFFLINE = {"help", "--help", "-h", "version", "--version", "check", "diffsettings", "findstatic", "makemigrations"}
OFFLINE |= {"spectacular", "startapp"}


@click.command(
    add_help_option=False, context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@data_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def manage(context: click.Context, data: DataDirectory, arguments: tuple[str, ...]) -> None:
    """Run a Django management command on the same database as `baton serve`, running or not."""
    command = arguments[0] if arguments else "help"
    if command == "test":
        os.execv(sys.executable, [sys.executable, "-m", "pytest", *arguments[1:]])
    utility = ManagementUtility([context.command_path, *arguments])
    if command in OFFLINE or "--help" in arguments:
        bootstrap.select_settings(data)
        if not data.secret_keys():
            os.environ["BATON_SECRET_KEY"] = secrets.token_urlsafe(50)
        warnings.filterwarnings("ignore", "Got an error checking a consistent migration history")
        utility.execute()
        return
    with bootstrap.opened(data) as embedded:
        if embedded:  # for dbshell
            os.environ["PATH"] = os.pathsep.join([str(embedded.programs), *os.get_exec_path()])
        utility.execute()
