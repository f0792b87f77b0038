from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    """The caller's address. Only the entries that the operator's own proxies appended are believed."""
    peer: str = request.META.get("REMOTE_ADDR", "")
    hops = [*request.META.get("HTTP_X_FORWARDED_FOR", "").replace(",", " ").split(), peer]
    return _address_in(hops[-min(settings.BATON_PROXY_COUNT + 1, len(hops))]) or _address_in(peer) or peer


def _address_in(hop: str) -> str | None:
    """Some gateways add a port, or brackets, and some write "unknown"."""
    with suppress(ValueError):
        host = urlsplit(f"//{hop}").hostname if hop.startswith("[") or hop.count(":") == 1 else hop
        return str(ip_address((host or "").partition("%")[0]))
    return None
