from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    """The caller's address. Only the entries that the operator's own proxies appended are believed."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").replace(",", " ").split()
    hops: list[str] = [*forwarded, request.META.get("REMOTE_ADDR", "")]
    return hops[-min(settings.BATON_PROXY_COUNT + 1, len(hops))]
