from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tracker.server import env
from tracker.server.errors import OperatorError

CONNECT_SECONDS = 4
# Without these, a connection to a machine that has vanished hangs for hours. A URL's own parameters win.
CONNECTION_DEFAULTS = {
    "application_name": "baton",
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}


def connection_from(name: str) -> dict[str, Any] | None:
    """The libpq parameters in an environment variable. libpq does the parsing, so that URLs with several hosts work."""
    if not env.text(name):
        return None
    try:
        parameters = conninfo_to_dict(env.text(name))
    except psycopg.ProgrammingError:
        parameters = {}  # libpq's message quotes the URL, password included
    if "dbname" not in parameters:
        raise OperatorError(f"{name} must look like postgresql://user:password@host:5432/database.")
    return {**CONNECTION_DEFAULTS, **parameters}
