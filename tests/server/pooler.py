"""PgBouncer in transaction mode, in front of a database on a socket."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from psycopg.conninfo import make_conninfo

from tests.database import require_program
from tests.live import eventually

CONFIGURATION = """
[databases]
baton = {target}
[pgbouncer]
unix_socket_dir = {directory}
listen_port = 6432
auth_type = any
pool_mode = transaction
default_pool_size = 5
"""


@contextmanager
def pooler(database):
    """Takes libpq parameters, and yields those of the pooler."""
    program = require_program("/usr/sbin/pgbouncer")
    target = make_conninfo(**{name: database.get(name) or None for name in ("host", "port", "dbname", "user")})
    with tempfile.TemporaryDirectory(prefix="baton-pooler-") as directory:
        file, account = Path(directory, "pgbouncer.ini"), []
        file.write_text(CONFIGURATION.format(directory=directory, target=target))
        if os.geteuid() == 0:
            socket_directory = Path(database["host"])
            owner = pwd.getpwuid(socket_directory.stat().st_uid).pw_name if socket_directory.is_dir() else "nobody"
            shutil.chown(directory, owner)
            account = ["--user", owner]
        with subprocess.Popen([program, *account, file], stderr=subprocess.DEVNULL) as bouncer:
            try:
                eventually(Path(directory, ".s.PGSQL.6432").exists)
                yield {"host": directory, "port": "6432", "dbname": "baton", "user": "baton"}
            finally:
                bouncer.kill()
