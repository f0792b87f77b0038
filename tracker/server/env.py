"""Typed readers for environment variables. An empty variable counts as unset."""

import math
import os
from urllib.parse import urlsplit

from tracker.server.errors import OperatorError


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def choice(name: str, default: str, *others: str) -> str:
    value = text(name, default).lower()
    if value not in (default, *others):
        raise OperatorError(f"{name} must be one of {', '.join((default, *others))}, not {text(name)!r}.")
    return value


def switch(name: str, *, default: bool) -> bool:
    value = text(name, str(default)).lower()
    if value not in ("on", "true", "yes", "1", "off", "false", "no", "0"):
        raise OperatorError(f"{name} must be on or off, not {text(name)!r}.")
    return value in ("on", "true", "yes", "1")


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


def forget_settings() -> None:
    """For a scratch installation, which must not reach a real one's database or take on its settings."""
    for name in list(os.environ):
        if name == "DATABASE_URL" or (name.startswith("BATON_") and name != "BATON_POSTGRES_BIN"):
            del os.environ[name]
