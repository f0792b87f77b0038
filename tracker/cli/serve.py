"""`baton serve` and `baton worker`."""

import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NoReturn

import click

from tracker.cli.data_option import data_option
from tracker.server import bootstrap, disk, env, web
from tracker.server.data import DataDirectory
from tracker.server.errors import OperatorError
from tracker.server.postgres import EmbeddedPostgres
from tracker.server.supervisor import Supervisor, stopping_on_signals

logger = logging.getLogger(__name__)


@click.command()
@data_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=3100, show_default=True, type=click.IntRange(1, 65535), metavar="PORT")
@click.option("--workers", default=2, show_default=True, type=click.IntRange(1, 64), metavar="N", help="Web processes.")
@click.option("--jobs/--no-jobs", default=True, help="Run background jobs too, or leave them to `baton worker`.")
def serve(data: DataDirectory, host: str, port: int, workers: int, jobs: bool) -> None:
    """Start the database, the web server and the job worker, until Ctrl-C.

    The database is the one in DATABASE_URL, else a PostgreSQL of Baton's own in the data directory.
    """
    address = web.Address(host, port)
    os.environ["BATON_PUBLIC_URL"] = env.text("BATON_PUBLIC_URL", address.url)
    data.create()
    with stopping_on_signals(), data.exclusively(), _shared_metrics(data):
        address.require_free()
        with bootstrap.opened(data) as embedded:
            # These need Django, and the metrics' directory, to be set up.
            from tracker.asgi import application
            from tracker.server import worker

            bootstrap.migrate()
            bootstrap.install(data)
            _check_secret_key(data)
            if embedded:
                disk.watch(data.path)
            ip = address.require_free()  # again, because a first start takes a while
            roles: dict[str, Callable[[], None]] = {
                "web": partial(web.run, application, ip=ip, port=port, workers=workers),
                **({"jobs": worker.run} if jobs else {}),
            }
            supervisor = Supervisor(roles)
            with supervisor.running():
                while not address.is_listening():
                    supervisor.respawn_dead()
                    time.sleep(0.02)
                _announce(data)
                _keep_running(supervisor, embedded)


@click.command()
@data_option
def worker(data: DataDirectory) -> None:
    """Run background jobs, for servers started with --no-jobs. Any number may run at once."""
    with stopping_on_signals(), bootstrap.opened(data) as embedded:
        from tracker.server import worker

        bootstrap.migrate()
        _check_secret_key(data)
        supervisor = Supervisor({"jobs": worker.run})
        with supervisor.running():
            _keep_running(supervisor, embedded)


@contextmanager
def _shared_metrics(data: DataDirectory) -> Iterator[None]:
    """prometheus_client reads this variable when it is imported."""
    shutil.rmtree(data.metrics, ignore_errors=True)
    try:
        data.metrics.mkdir(mode=0o700)
    except OSError as error:
        raise OperatorError(f"Cannot make {data.metrics} for the metrics: {error.strerror}.") from error
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(data.metrics)
    try:
        yield
    finally:
        shutil.rmtree(data.metrics, ignore_errors=True)


def _check_secret_key(data: DataDirectory) -> None:
    if env.text("DATABASE_URL") and not env.text("BATON_SECRET_KEY") and not data.credentials.exists():
        logger.warning("The secret key is this machine's own. All that share a database need one BATON_SECRET_KEY.")


def _announce(data: DataDirectory) -> None:
    url = env.origin("BATON_PUBLIC_URL", "")
    login = data.credentials if data.credentials.exists() else "credentials.json, where this database was first served"
    click.echo(f"Baton is ready. Ctrl-C stops it.\n  Admin  {url}/admin/\n  API    {url}/api/docs\n  Login  {login}")


def _keep_running(supervisor: Supervisor, embedded: EmbeddedPostgres | None) -> NoReturn:
    while True:
        time.sleep(0.25)
        supervisor.respawn_dead()
        if embedded and embedded.postmaster():
            disk.keep_reserve(embedded.data)
        elif embedded:
            logger.warning("PostgreSQL has stopped; starting it again")
            try:
                embedded.ensure_started()
            except OperatorError as error:
                logger.error("%s", error.message)
            except OSError as error:
                logger.error("PostgreSQL did not start: %s", error)
