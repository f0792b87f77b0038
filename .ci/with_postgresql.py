"""Usage: with_postgresql.py PROGRAMS COMMAND... Runs COMMAND with DATABASE_URL set to a scratch server of PROGRAMS."""

import os
import subprocess
import sys
from pathlib import Path

from tests.database import scratch_postgres

with scratch_postgres(Path(sys.argv[1])) as postgres:
    sys.exit(subprocess.call(sys.argv[2:], env={**os.environ, "DATABASE_URL": postgres.url}))
