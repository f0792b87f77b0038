"""A GitHub App signs a short-lived token with its key, and trades that for one of the installation that it needs."""

import re
import time
from collections.abc import Awaitable, Callable
from uuid import UUID

from reviews.forges.events import Unreadable
from reviews.models.forges import WebhookSource

KEPT_SECONDS = 50 * 60  # of the hour that GitHub gives

_REPOSITORY = re.compile(r"/repos/(?P<owner>[^/]+)/[^/?]+")
# By source, App and account. They stay in this process's memory.
_tokens: dict[tuple[UUID, str, str], tuple[str, float]] = {}

Call = Callable[[str, str, str], Awaitable[object]]


async def token_for(source: WebhookSource, api_root: str, url: str, call: Call) -> str:
    """`call` takes a method, an address and a token."""
    repository = _REPOSITORY.match(url.removeprefix(api_root))
    key = (source.id, f"{api_root} {source.app_id}", repository["owner"].lower() if repository else "")
    token, expires = _tokens.get(key, ("", 0))
    if time.monotonic() < expires:
        return token
    signed = _signed(source)
    # A repository that is asked for by its id names no account.
    found = await call(
        "GET", api_root + (f"{repository[0]}/installation" if repository else "/app/installations"), signed
    )
    installation = found[0] if isinstance(found, list) and found else found
    if not (isinstance(installation, dict) and isinstance(installation.get("id"), int)):
        raise Unreadable("It is not installed there.")
    made = await call("POST", f"{api_root}/app/installations/{installation['id']}/access_tokens", signed)
    if not (isinstance(made, dict) and isinstance(made.get("token"), str)):
        raise Unreadable("The answer holds none.")
    _tokens[key] = (made["token"], time.monotonic() + KEPT_SECONDS)
    return str(made["token"])


def forget(source: WebhookSource) -> bool:
    """One was revoked, or expired early. True if there was any."""
    return bool([_tokens.pop(key) for key in list(_tokens) if key[0] == source.id])


def _signed(source: WebhookSource) -> str:
    import jwt  # few servers have an App

    now = int(time.time())
    return jwt.encode({"iss": source.app_id, "iat": now - 60, "exp": now + 540}, source.app_key, "RS256")
