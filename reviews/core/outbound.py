"""The one way out to the network.

A host is resolved once, every address is checked, and the connection goes to a checked address, so a name that
changes its answer gains nothing. Calls use httpx's bare transport, which follows no redirect, reads no proxy from
the environment and logs no URL.
"""

import asyncio
import base64
import functools
import secrets
import socket
import ssl
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

import httpx
import orjson
from django.conf import settings
from standardwebhooks.webhooks import Webhook

from reviews import limits
from reviews.refusals import invalid

TIMEOUT_SECONDS = 15.0
CONNECT_SECONDS = 5.0
MAX_REPLY_BYTES = 64 * 1024

_NAT64 = IPv6Network("64:ff9b::/96")


class OutboundError(Exception):
    """The call got no reply: its address was refused, the network failed, or time ran out."""


@dataclass(frozen=True)
class RemoteResponse:
    status: int
    body: bytes  # only its start, if it is long
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)  # by lower-case name

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """Whether this is an ordinary internet address. An IPv6 form that wraps an IPv4 address is judged by that."""
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if wrapped := address.ipv4_mapped or address.sixtofour:
            return is_public(wrapped)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def check_url(url: str) -> None:
    """Raise ValueError for a URL that can never be called. Looks no name up: names are judged at each call."""
    target = _parse(url)
    if target.host.rstrip(".").rpartition(".")[2] == "localhost":
        _check_addresses(target, ["127.0.0.1"])
    with suppress(socket.gaierror):
        _check_addresses(target, _resolve(target, socket.AI_NUMERICHOST))


def require_callable(field: str, url: str) -> None:
    try:
        check_url(url)
    except ValueError as error:
        raise invalid(field, str(error)) from None


def new_signing_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def post_signed(url: str, secret: str, message_id: str, payload: object, timeout: float = TIMEOUT_SECONDS) -> int:
    """POST `payload` as a Standard Webhook and return the reply's status. For code that has no event loop."""
    return asyncio.run(send_signed(url, secret, message_id, payload, timeout)).status


async def send_signed(
    url: str, secret: str, message_id: str, payload: object, timeout: float = TIMEOUT_SECONDS, *, old_secret: str = ""
) -> RemoteResponse:
    """With an `old_secret` it bears two signatures, and a receiver that knows either one accepts it."""
    body, now = orjson.dumps(payload, option=orjson.OPT_UTC_Z), datetime.now(UTC)
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(
            Webhook(key).sign(message_id, now, body.decode()) for key in (secret, old_secret) if key
        ),
    }
    return await send(url, body, headers, timeout)


async def send(
    url: str,
    json_body: bytes,
    headers: Mapping[str, str],
    timeout: float = TIMEOUT_SECONDS,
    *,
    method: str = "POST",
    max_bytes: int = MAX_REPLY_BYTES,
) -> RemoteResponse:
    """`timeout` covers the whole call, from the name lookup to the reply's last byte."""
    try:
        target = _parse(url)
        async with asyncio.timeout(timeout):
            addresses = await _look_up(target)
            _check_addresses(target, addresses)
            for address in addresses[:-1]:
                with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                    return await _request(method, target, address, json_body, headers, max_bytes)
            return await _request(method, target, addresses[-1], json_body, headers, max_bytes)
    except TimeoutError:
        raise OutboundError(f"No complete reply within {timeout:g} s.") from None
    except httpx.LocalProtocolError:  # its message would quote the header, which may be a token
        raise OutboundError("A header holds characters that HTTP does not allow.") from None
    except (httpx.TransportError, OSError) as error:
        raise OutboundError(f"The call failed: {str(error) or type(error).__name__}") from None
    except ValueError as error:
        raise OutboundError(str(error)) from None


async def _request(
    method: str, target: httpx.URL, address: str, body: bytes, headers: Mapping[str, str], max_bytes: int
) -> RemoteResponse:
    request = httpx.Request(
        method,
        target.copy_with(host=address),
        content=body,
        headers={"Host": target.netloc.decode(), "Content-Type": "application/json", "User-Agent": "Baton", **headers},
        extensions={"sni_hostname": target.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}},
    )
    async with (
        httpx.AsyncHTTPTransport(verify=_tls_context()) as transport,
        aclosing(await transport.handle_async_request(request)) as response,
    ):
        received = bytearray()
        async for chunk in response.aiter_raw():
            received += chunk
            if len(received) >= max_bytes:
                break
        return RemoteResponse(response.status_code, bytes(received[:max_bytes]), dict(response.headers))


@functools.cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _parse(url: str) -> httpx.URL:
    if len(url) > limits.URL_LENGTH:
        raise ValueError(f"The URL is longer than {limits.URL_LENGTH} characters.")
    try:
        target = httpx.URL(url)
        host = target.host
    except (httpx.InvalidURL, UnicodeError) as error:
        raise ValueError(f"The URL is malformed: {error}") from None
    if target.scheme not in ("http", "https") or not host or "%" in host:
        raise ValueError("The URL must start with http:// or https:// and name a host.")
    if target.port is not None and not 0 < target.port < 65536:
        raise ValueError("The URL's port must be between 1 and 65535.")
    if target.userinfo:
        raise ValueError("The URL may not hold a user name or password.")
    return target


async def _look_up(target: httpx.URL) -> list[str]:
    """A lookup cannot be interrupted, so each has a thread of its own: slow names would fill any pool."""
    thread = ThreadPoolExecutor(1, thread_name_prefix="resolver")
    try:
        return await asyncio.get_running_loop().run_in_executor(thread, _resolve, target)
    finally:
        thread.shutdown(wait=False)


def _resolve(target: httpx.URL, flags: int = 0) -> list[str]:
    found = socket.getaddrinfo(target.raw_host, None, type=socket.SOCK_STREAM, flags=flags)
    return [str(socket_address[0]) for *_, socket_address in found]


def _check_addresses(target: httpx.URL, addresses: list[str]) -> None:
    allowed = {host.lower().strip("[]") for host in settings.BATON_ALLOWED_OUTBOUND_HOSTS}
    if target.host not in allowed and not all(is_public(ip_address(address)) for address in addresses):
        raise ValueError(
            f"{target.host} is a loopback, private or link-local address. "
            "To call it, list it in BATON_ALLOWED_OUTBOUND_HOSTS."
        )
