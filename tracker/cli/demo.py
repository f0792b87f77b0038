"""`baton demo`."""

import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

import click
import httpx

from tracker.demo.story import Story
from tracker.server import bootstrap, env
from tracker.server.data import DataDirectory
from tracker.server.errors import OperatorError
from tracker.server.supervisor import stopping_on_signals


@click.command()
@click.option("--keep", is_flag=True, help="Add sample data, and leave the server up to explore until Ctrl-C.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="PORT", help="Default: any free port.")
def demo(keep: bool, port: int | None) -> None:
    """Watch two runs contend for one review, over real HTTP, on a scratch server that is removed afterwards."""
    env.forget_settings()
    port = port or _free_port()
    url = f"http://127.0.0.1:{port}"
    click.echo(f"Starting a scratch server at {url}")
    with (
        stopping_on_signals(),
        tempfile.TemporaryDirectory(prefix="baton-demo-") as scratch,
        httpx.Client(base_url=f"{url}/api", timeout=60, trust_env=False) as http,
        _serving(DataDirectory(Path(scratch)), port) as (data, server),
    ):
        login = json.loads(data.credentials.read_text())
        Story(http, admin_token=login["token"], company_id=login["companyId"]).play()
        if not keep:
            click.echo("\nEvery step got the answer it should. `baton demo --keep` leaves the server up to explore.")
            return
        _add_sample_data(data, UUID(login["companyId"]))
        click.echo(
            f"\nThe server is still up. Ctrl-C stops it and removes its data.\n"
            f"  Admin     {url}/admin/\n"
            f"  Username  {login['username']}\n"
            f"  Password  {login['password']}\n"
            f"  Token     in {data.credentials}"
        )
        server.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _serving(data: DataDirectory, port: int) -> Iterator[tuple[DataDirectory, subprocess.Popen[bytes]]]:
    # -P keeps a `tracker` folder in the working directory from standing in for the installed one.
    command = [sys.executable, "-P", "-m", "tracker", "serve", "--data", str(data.path), "--port", str(port)]
    log = data.path / "serve.log"
    with log.open("wb") as errors, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as server:
        try:
            if not (server.stdout and server.stdout.readline()):  # its first line says that it is ready
                cause = log.read_text().strip().rpartition("\n")[2].removeprefix("Error: ")
                raise OperatorError(f"The scratch server did not start. {cause}")
            yield data, server
        finally:
            server.terminate()


def _add_sample_data(data: DataDirectory, company_id: UUID) -> None:
    with bootstrap.opened(data):
        from tracker.demo.sample_data import populate  # needs Django loaded

        populate(company_id)
