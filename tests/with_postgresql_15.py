"""Runs a command with DATABASE_URL set to a scratch PostgreSQL 15: python -m tests.with_postgresql_15 COMMAND..."""

import os
import subprocess
import sys
from pathlib import Path

from tests.database import POSTGRESQL_15, scratch_postgres

if __name__ == "__main__":
    with scratch_postgres(Path(POSTGRESQL_15)) as postgres:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "DATABASE_URL": postgres.url}))
