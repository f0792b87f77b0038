"""Calls to a forge's API: with the source's token, on one origin, and only when the forge is willing."""

import json
from datetime import datetime

import httpx
import orjson
from asgiref.sync import sync_to_async
from django.db.models.functions import Now

from reviews import db
from reviews.core import outbound, pacing
from reviews.core.outbound import RemoteResponse
from reviews.core.shares import Shares, ShareUsedUp
from reviews.forges.events import Unreadable
from reviews.models.forges import ForgeThread, WebhookSource
from tracker.webhooks import app_tokens
from tracker.webhooks.providers import forge_named
from tracker.webhooks.providers.base import ApiCall, Repository

# 403 is how GitHub limits rates, and 409 how GitLab says that another status is being written.
WORTH_RETRYING = (403, 408, 409, 429)
REDIRECTS = (301, 302, 307, 308)
MAX_REDIRECTS = 3
MAX_READ_BYTES = 16 * 2**20  # a page of a hundred files, with their patches
# Slow forges leave the worker's other slots free, and one leaves room for its company's others.
MAX_IN_FLIGHT, MAX_IN_FLIGHT_FOR_COMPANY = 10, 20
UNSTATED_WAIT_SECONDS = 60

_source_shares, _company_shares = Shares(MAX_IN_FLIGHT), Shares(MAX_IN_FLIGHT_FOR_COMPANY)


class NotAccepted(Exception):
    def __init__(self, message: str, *, is_final: bool, status: int | None = None, said: str = "") -> None:
        """`status` is None if there was no reply, or if the reply was about the rate limit."""
        super().__init__(message)
        self.is_final, self.status, self.said = is_final, status, said

    def in_full(self) -> str:
        """With the forge's own reason."""
        return f"The forge answered {self.status}: {self.said}" if self.said else str(self)


class NotNow(NotAccepted):
    """The call was not made, so it does not count as an attempt."""

    def __init__(self, message: str, until: datetime) -> None:
        super().__init__(message, is_final=False)
        self.until = until


async def send(source: WebhookSource, call: ApiCall) -> RemoteResponse:
    return await _call(source, call.method, call.url, orjson.dumps(call.payload))


async def get(source: WebhookSource, url: str) -> object:
    return as_json(await _call(source, "GET", url, b""))


async def get_bytes(source: WebhookSource, url: str) -> bytes:
    """Only its start, if it is long."""
    return (await _call(source, "GET", url, b"")).body


def as_json(reply: RemoteResponse) -> object:
    try:
        return json.loads(reply.body)
    except (ValueError, RecursionError):
        raise Unreadable("It is not JSON, or is too long.") from None


async def repository_of(source: WebhookSource, thread: ForgeThread) -> Repository:
    if thread.repository:
        return Repository(source.forge_url, thread.repository)
    # Another repository has taken its name, and no delivery has brought the new one.
    forge = forge_named(source.provider)
    try:
        found = await get(source, forge.repository_url(source.forge_url, thread.repository_id))
        return Repository(source.forge_url, forge.repository_name(found))
    except Unreadable as error:
        raise NotAccepted(f"The repository's new name cannot be read. {error}", is_final=False) from None


async def _call(source: WebhookSource, method: str, url: str, body: bytes) -> RemoteResponse:
    forge = forge_named(source.provider)
    if not source.app_key:
        return await _call_as(source, source.forge_token, method, url, body)

    async def as_app(method: str, url: str, token: str) -> object:
        return as_json(await _call_as(source, token, method, url, b"{}" if method == "POST" else b""))

    root = forge.repository_url(source.forge_url, "").removesuffix("/repositories/")
    try:
        try:
            return await _call_as(source, await app_tokens.token_for(source, root, url, as_app), method, url, body)
        except NotAccepted as error:
            if error.status != 401 or not app_tokens.forget(source):
                raise
        return await _call_as(source, await app_tokens.token_for(source, root, url, as_app), method, url, body)
    except Unreadable as error:
        raise NotAccepted(f"The App got no token. {error}", is_final=False) from None


async def _call_as(source: WebhookSource, token: str, method: str, url: str, body: bytes) -> RemoteResponse:
    try:
        with _source_shares.take(source.id), _company_shares.take(source.company_id):
            for _ in range(1 + MAX_REDIRECTS):
                reply = await _send(source, token, method, url, body)
                if reply.status not in REDIRECTS:
                    break
                url = _redirected(url, reply)
    except ShareUsedUp as busy:
        raise NotNow("The forge is slow to answer.", await sync_to_async(db.now)() + busy.wait) from None
    if reply.ok or (method == "POST" and forge_named(source.provider).says_unchanged(reply.body)):
        return reply
    is_final = reply.status < 500 and reply.status not in WORTH_RETRYING
    advice = " Check the forge's address, and the token's scopes." if reply.status < 500 else ""
    said = _reason(reply).replace(token, "…")[:500]
    raise NotAccepted(f"The forge answered {reply.status}.{advice}", is_final=is_final, status=reply.status, said=said)


def _reason(reply: RemoteResponse) -> str:
    try:
        answer = as_json(reply)
    except Unreadable:
        return ""
    parts = [answer.get(name) for name in ("message", "errors")] if isinstance(answer, dict) else []
    text = " ".join(part if isinstance(part, str) else json.dumps(part) for part in parts if part)
    return "".join(letter if letter.isprintable() else " " for letter in text[:2_000])


async def _send(source: WebhookSource, token: str, method: str, url: str, body: bytes) -> RemoteResponse:
    # Read afresh, since another job or process may have been told to wait.
    row = WebhookSource.objects.filter(id=source.id, forge_url=source.forge_url)
    if until := await row.filter(paused_until__gt=Now()).values_list("paused_until", flat=True).afirst():
        raise NotNow("The forge has asked Baton to wait.", until + pacing.with_jitter(0))
    headers = forge_named(source.provider).authorization(token)
    try:
        reply = await outbound.send(url, body, headers, method=method, max_bytes=MAX_READ_BYTES)
    except outbound.OutboundError as error:
        raise NotAccepted(str(error), is_final=False) from None
    if wait := pacing.wait_asked(reply) or (UNSTATED_WAIT_SECONDS if _is_limited_without_a_time(reply) else 0):
        await sync_to_async(pacing.pause)(row, wait)
    if not reply.ok and (wait or "retry-after" in reply.headers):
        raise NotAccepted(f"The forge answered {reply.status}, and asked Baton to wait.", is_final=False)
    return reply


def _is_limited_without_a_time(reply: RemoteResponse) -> bool:
    is_limited = reply.status == 429 or (reply.status == 403 and b"rate limit" in reply.body.lower())
    return is_limited and reply.headers.get("retry-after") != "0"


def _redirected(url: str, reply: RemoteResponse) -> str:
    """A renamed repository answers with its new address. The token must not follow it to another origin."""
    try:
        old = httpx.URL(url)
        new = old.join(reply.headers["location"])
        if (new.scheme, new.host, new.port) == (old.scheme, old.host, old.port):
            return str(new)
    except (KeyError, ValueError, httpx.InvalidURL):
        pass
    message = f"The forge answered {reply.status}, with no address on its own origin. Check the forge's address."
    raise NotAccepted(message, is_final=True, status=reply.status)
