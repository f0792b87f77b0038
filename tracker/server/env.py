"""Typed readers for environment variables. An empty variable counts as unset."""

import math
import os
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tracker.server.errors import OperatorError

# Without these, a connection to a machine that has vanished hangs for hours. A URL's own parameters win.
CONNECTION_DEFAULTS = {
    "application_name": "baton",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def choice(name: str, default: str, *others: str) -> str:
    value = text(name, default).lower()
    if value not in (default, *others):
        raise OperatorError(f"{name} must be one of {', '.join((default, *others))}, not {text(name)!r}.")
    return value


def integer(name: str, default: int, *, minimum: int = 0) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < minimum:
        raise OperatorError(f"{name} must be a whole number from {minimum} up, not {value!r}.")
    return int(value)


def seconds(name: str, default: float) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise OperatorError(f"{name} must be a number of seconds, not {text(name)!r}.")
    return value


def origin(name: str, default: str) -> str:
    value = text(name, default).rstrip("/")
    try:
        parts = urlsplit(value)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not any(parts[2:]):
            return parts.geturl()
    except ValueError:
        pass
    raise OperatorError(f"{name} must look like https://baton.example.com, with no path, not {value!r}.")


def connection(name: str) -> dict[str, Any] | None:
    """libpq parameters. libpq does the parsing, so that URLs with several hosts work."""
    if not text(name):
        return None
    try:
        parameters = conninfo_to_dict(text(name))
    except psycopg.ProgrammingError:
        parameters = {}  # libpq's message quotes the URL, password included
    if "dbname" not in parameters:
        raise OperatorError(f"{name} must look like postgresql://user:password@host:5432/database.")
    return {**CONNECTION_DEFAULTS, **parameters}
