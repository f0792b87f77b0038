from pathlib import Path

import click

from tracker.server.data import DataDirectory

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    callback=lambda context, parameter, path: DataDirectory(path),
    metavar="DIR",
    help="The data directory. Default: $BATON_DATA_DIR, else `baton` in your user data directory.",
)
