"""`baton demo`."""

import json
import os
import socket
import tempfile
from pathlib import Path
from uuid import UUID

import click
import httpx

from tracker.demo.story import Story
from tracker.demo.team_story import TeamStory
from tracker.server import bootstrap, env
from tracker.server.data import DataDirectory
from tracker.server.supervisor import stopping_on_signals
from tracker.team.local_server import serving
from tracker.workspaces.errors import WorkspaceError


@click.command()
@click.option("--keep", is_flag=True, help="Add sample data, and leave the server up to explore until Ctrl-C.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="PORT", help="Default: any free port.")
@click.option("--team", is_flag=True, help="Watch an issue go to merged code instead, with scripts for agents.")
def demo(keep: bool, port: int | None, team: bool = False) -> None:
    """Watch two runs contend for one review, over real HTTP, on a scratch server that is removed afterwards."""
    env.forget_settings()
    port = port or _free_port()
    url = f"http://127.0.0.1:{port}"
    click.echo(f"Starting a scratch server at {url}")
    with (
        stopping_on_signals(),
        tempfile.TemporaryDirectory(prefix="baton-demo-") as scratch,
        httpx.Client(base_url=f"{url}/api", timeout=60, trust_env=False) as http,
        serving(data := DataDirectory(Path(scratch)), port, os.environ) as server,
    ):
        login = json.loads(data.credentials.read_text())
        if team:
            _play_team(Path(scratch), url, login["token"])
        else:
            Story(http, admin_token=login["token"], company_id=login["companyId"]).play()
        if not keep:
            click.echo("\nEvery step got the answer it should. `baton demo --keep` leaves the server up to explore.")
            return
        if not team:
            _add_sample_data(data, UUID(login["companyId"]))
        click.echo(
            f"\nThe server is still up. Ctrl-C stops it and removes its data.\n"
            f"  Admin     {url}/admin/\n"
            f"  Username  {login['username']}\n"
            f"  Password  {login['password']}\n"
            f"  Token     in {data.credentials}"
        )
        server.wait()


def _play_team(home: Path, url: str, token: str) -> None:
    try:
        TeamStory(home, url=url, admin_token=token).play()
    except WorkspaceError as error:
        raise click.ClickException(str(error)) from error


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _add_sample_data(data: DataDirectory, company_id: UUID) -> None:
    with bootstrap.opened(data):
        from tracker.demo.sample_data import populate  # needs Django loaded

        populate(company_id)
