"""Which server a command talks to, and as whom."""

import json
import os
import re
import sys
from dataclasses import dataclass
from urllib.parse import urlsplit

from tracker.client import logins
from tracker.client.errors import ClientError
from tracker.client.http import Client, is_local

# This program. -P keeps a `tracker` folder in the working directory from standing in for the installed one.
BATON = (sys.executable, "-P", "-m", "tracker")
DEFAULT_URL = "http://127.0.0.1:3100"
PATIENCE_IN_A_RUN = 60  # nobody is watching, and the work is worth a server restart


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def in_a_run() -> bool:
    return variable("BATON_RUN_ID") is not None


def server_url() -> str:
    if named := variable("BATON_URL"):
        return address(named, "BATON_URL")
    return saved.url if (saved := _saved_login()) else DEFAULT_URL


def address(text: str, what: str) -> str:
    url = text.strip().rstrip("/").removesuffix("/api").removesuffix("/admin")
    if not _is_address(url):
        raise ClientError(f"{what} must be an address like {DEFAULT_URL}.")
    return url


def agent_client() -> Client:
    if not (key := _secret("BATON_AGENT_KEY")):
        raise ClientError("Set BATON_AGENT_KEY to the agent's key. `baton agent add NAME` makes one.")
    return Client(server_url(), key)


@dataclass(frozen=True)
class Identity:
    client: Client
    source: str  # where the token came from
    company: str | None


def identity(*, stored: bool = True) -> Identity:
    """A variable comes first. A person's `stored` token is for its own server only, and never for a run."""
    url, company, hint = server_url(), variable("BATON_COMPANY_ID"), ""
    for name in "BATON_TOKEN", "BATON_AGENT_KEY":
        if token := _secret(name):
            return Identity(Client(url, token, PATIENCE_IN_A_RUN) if in_a_run() else Client(url, token), name, company)
    if stored and not in_a_run():
        if (saved := _saved_login()) and saved.url == url:
            client = Client(url, saved.token, if_rejected="That is your saved key. Give a new one to `baton login`.")
            return Identity(client, str(logins.path()), company or saved.company)
        hint = f" Your saved login is for {saved.url}, and not for {url}." if saved else " Or run `baton login`."
        if is_local(url):
            if first := _first_login(url, company):
                return first
            hint += " Or start a server of your own, with `baton up` or `baton serve`."
    raise ClientError(f"Set BATON_TOKEN to your key, or BATON_AGENT_KEY to an agent's.{hint}")


def everyday_client(*, first_login: bool = True) -> Client:
    return identity(stored=first_login).client


def _saved_login() -> logins.Login | None:
    return None if in_a_run() else logins.read()


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and not re.search(r"[^!-~]|[?#@]", url)


def _secret(name: str) -> str | None:
    secret = variable(name)
    if secret and not logins.could_be_key(secret):
        raise ClientError(f"{name} holds spaces or other characters that no key has. Set it to the key alone.")
    return secret


def _first_login(url: str, company: str | None) -> Identity | None:
    """The admin's token that `baton serve` wrote on this machine."""
    from tracker.server.data import DataDirectory  # slow to import, and not needed with a token

    path = DataDirectory().credentials
    try:
        return Identity(Client(url, str(json.loads(path.read_bytes())["token"])), str(path), company)
    except (OSError, ValueError, LookupError, TypeError):
        return None
