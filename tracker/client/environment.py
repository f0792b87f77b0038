"""Which server a command talks to, and as whom."""

import json
import os
import re
import sys
from urllib.parse import urlsplit

from tracker.client.errors import ClientError
from tracker.client.http import Client, is_local

# This program. -P keeps a `tracker` folder in the working directory from standing in for the installed one.
BATON = (sys.executable, "-P", "-m", "tracker")
DEFAULT_URL = "http://127.0.0.1:3100"
PATIENCE_IN_A_RUN = 60  # nobody is watching, and the work is worth a server restart


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def server_url() -> str:
    url = (variable("BATON_URL") or DEFAULT_URL).rstrip("/").removesuffix("/api")
    if not _is_address(url):
        raise ClientError(f"BATON_URL must be an address like {DEFAULT_URL}.")
    return url


def agent_client() -> Client:
    if not (key := _secret("BATON_AGENT_KEY")):
        raise ClientError("Set BATON_AGENT_KEY to the agent's key. `baton agent add NAME` makes one.")
    return Client(server_url(), key)


def everyday_client(*, first_login: bool = True) -> Client:
    url, in_a_run = server_url(), variable("BATON_RUN_ID")
    token, hint = _secret("BATON_TOKEN") or _secret("BATON_AGENT_KEY"), ""
    if not token and first_login and not in_a_run and is_local(url):
        token, hint = _first_login(), " Or start a server of your own, with `baton up` or `baton serve`."
    if not token:
        raise ClientError(f"Set BATON_TOKEN to your key, or BATON_AGENT_KEY to an agent's.{hint}")
    return Client(url, token, PATIENCE_IN_A_RUN) if in_a_run else Client(url, token)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and not re.search(r"[^!-~]|[?#@]", url)


def _secret(name: str) -> str | None:
    secret = variable(name)
    if secret and not re.fullmatch(r"[!-~]+", secret):
        raise ClientError(f"{name} holds spaces or other characters that no key has. Set it to the key alone.")
    return secret


def _first_login() -> str | None:
    """The admin's token that `baton serve` wrote on this machine."""
    from tracker.server.data import DataDirectory  # slow to import, and not needed with a token

    try:
        return str(json.loads(DataDirectory().credentials.read_bytes())["token"])
    except (OSError, ValueError, LookupError, TypeError):
        return None
