"""A `baton serve` that another command starts, and stops again."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from urllib.parse import urlsplit

import click
import psutil

from tracker.client.environment import BATON, DEFAULT_URL, server_url, variable
from tracker.runner.processes import Identity
from tracker.server.data import DataDirectory
from tracker.server.errors import OperatorError
from tracker.server.ports import is_listening
from tracker.workspaces.git import try_to_lock

STOP_SECONDS = 30


@contextmanager
def serving(data: DataDirectory, port: int, environment: Mapping[str, str]) -> Iterator[psutil.Process]:
    command = [*BATON, "serve", "--data", str(data.path), "--port", str(port)]
    log = data.path / "serve.log"
    with log.open("wb") as errors:
        # In a session of its own, since it must outlast a Ctrl-C for as long as runs are being reported.
        server = psutil.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment,
            start_new_session=True,
        )
    with server, _stopping(server):
        if not server.stdout.readline():  # its first line says that it is ready
            cause = log.read_text().strip().rpartition("\n")[2].removeprefix("Error: ")
            raise OperatorError(f"The server did not start. {cause}")
        yield server


@contextmanager
def _stopping(server: psutil.Process) -> Iterator[None]:
    try:
        yield
    finally:
        with suppress(psutil.Error):
            server.terminate()
            server.wait(STOP_SECONDS)


@contextmanager
def local_server_if_needed() -> Iterator[DataDirectory | None]:
    """Yields the data directory of a server that is ours to stop: started now, or left by a killed `baton up`."""
    data, address = DataDirectory(), urlsplit(DEFAULT_URL)
    assert address.hostname and address.port
    note = data.path / "started-by-up"
    is_named = variable("BATON_URL") or server_url() != DEFAULT_URL
    if is_named or ((is_running := is_listening(address.hostname, address.port)) and not note.exists()):
        yield None
        return
    data.create()
    with note.open("a+") as file:
        if not try_to_lock(file.fileno()):  # another `baton up` has it
            yield None
            return
        if orphan := _noted(note.read_text()):
            with _stopping(orphan):
                yield data
            return
        if is_running:
            yield None
            return
        click.echo(f"Starting a server, with its data in {data.path}", err=True)
        # In a repository's shell, DATABASE_URL is most likely that project's own.
        environment = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
        with serving(data, address.port, environment) as server:
            note.write_text(json.dumps(asdict(Identity.of(server.pid))))
            yield data


def _noted(text: str) -> psutil.Process | None:
    with suppress(ValueError, TypeError, psutil.Error):
        noted = Identity(**json.loads(text))
        if Identity.of(noted.pid) == noted and psutil.Process(noted.pid).status() != psutil.STATUS_ZOMBIE:
            return psutil.Process(noted.pid)
    return None
