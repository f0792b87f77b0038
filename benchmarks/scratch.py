"""Django on an embedded database that is thrown away afterwards."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tracker.server import bootstrap
from tracker.server.data import DataDirectory


@contextmanager
def django_on_scratch_database():
    os.environ.pop("DATABASE_URL", None)
    with (
        tempfile.TemporaryDirectory(prefix="baton-benchmark-") as directory,
        bootstrap.opened(DataDirectory(Path(directory))),
    ):
        bootstrap.migrate()
        yield
