"""Django on an embedded database that is thrown away afterwards."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tracker.server import bootstrap, env
from tracker.server.data import DataDirectory


@contextmanager
def django_on_scratch_database():
    env.forget_settings()
    with (
        tempfile.TemporaryDirectory(prefix="baton-benchmark-") as directory,
        bootstrap.opened(DataDirectory(Path(directory))),
    ):
        bootstrap.migrate()
        yield
