"""`baton backup` and `baton restore`."""

from pathlib import Path

import click

from tracker.cli.data_option import data_option
from tracker.server import backup as backups
from tracker.server import bootstrap, env
from tracker.server.data import DataDirectory
from tracker.server.errors import OperatorError
from tracker.server.postgres import EmbeddedPostgres


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, data: DataDirectory, force: bool) -> None:
    """Write the database, the secret key and the first login to FILE. The server may be running or not."""
    if file.exists() and not (force and file.is_file()):
        raise OperatorError(f"{file} exists. Choose another name, or replace a backup with --force.")
    if not env.text("DATABASE_URL") and not EmbeddedPostgres(data.path).cluster.exists():
        raise OperatorError(f"There is no database in {data.path}. Name another with --data or DATABASE_URL.")
    if not data.secret_keys():
        raise OperatorError(f"There is no secret key in {data.path}. Use the server's --data or BATON_SECRET_KEY.")
    with bootstrap.opened(data):
        try:
            rows = backups.write(data, file)
        except OSError as error:
            raise OperatorError(f"Cannot write {file}: {error.strerror}.") from error
    click.echo(f"Wrote {rows:,} rows to {file}. It holds secrets: keep it private.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
def restore(file: Path, data: DataDirectory) -> None:
    """Load FILE into a new data directory, or into the empty database in DATABASE_URL."""
    with backups.opened(file) as (archive, manifest):
        data.create()
        with data.exclusively(), bootstrap.opened(data):
            rows = backups.restore(data, archive, manifest)
    click.echo(f"Restored {rows:,} rows, as they were at {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
