"""Usage: with_postgresql.py PROGRAMS COMMAND... Runs COMMAND with DATABASE_URL set to a scratch server of PROGRAMS."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tracker.server.postgres import NOT_DURABLE, EmbeddedPostgres

with tempfile.TemporaryDirectory() as directory:
    postgres = EmbeddedPostgres(Path(directory), programs=Path(sys.argv[1]), settings=NOT_DURABLE)
    with postgres.running():
        sys.exit(subprocess.call(sys.argv[2:], env={**os.environ, "DATABASE_URL": postgres.url}))
