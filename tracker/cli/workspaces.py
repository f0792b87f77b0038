"""`baton workspaces`: the workspace hook for git worktrees."""

import contextlib
import logging
import os
import signal
from pathlib import Path

import click
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from tracker.workspaces.directory import WorkspaceDirectory
from tracker.workspaces.hook import HookServer

SECRET_VARIABLE = "BATON_WORKSPACE_HOOK_SECRET"


@click.group()
def workspaces() -> None:
    """Roll back, restore and delete git worktrees for Baton."""


@workspaces.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=3101, show_default=True, type=click.IntRange(0, 65535))
def serve(directory: Path, host: str, port: int) -> None:
    """Answer Baton's workspace calls for the git worktrees in DIRECTORY.

    Set BATON_WORKSPACE_HOOK_SECRET to the workspaceHookSecret that Baton showed when the company's
    workspaceHookUrl was set. `baton work --worktrees REPO` keeps its worktrees in REPO.worktrees.
    """
    signer = _signer()
    if (directory / ".git").exists():
        raise click.ClickException(f"{directory} is a repository. Name the directory that holds its worktrees.")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        server = HookServer((host, port), WorkspaceDirectory(directory), signer)
    except OSError as error:
        raise click.ClickException(f"Cannot serve {directory} on {host}:{port}: {error.strerror}.") from error
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with server, contextlib.suppress(KeyboardInterrupt):
        click.echo(f"Workspace hook for {server.directory.root} at http://{host}:{server.server_port}/")
        server.serve_forever()


def _signer() -> Webhook:
    # Taken out of the environment, which git and the repository's filters inherit.
    secret = os.environ.pop(SECRET_VARIABLE, "").strip()
    if secret.startswith("whsec_"):
        with contextlib.suppress(ValueError, EmptyWebhookSecretError):
            return Webhook(secret)
    raise click.ClickException(f"Set {SECRET_VARIABLE} to the company's workspaceHookSecret, which starts with whsec_.")
