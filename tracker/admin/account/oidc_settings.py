"""The provider's settings, checked at the start and not at somebody's first login."""

from contextlib import suppress
from urllib.parse import urlsplit

from tracker.server import env
from tracker.server.errors import OperatorError

NAMES = ("BATON_OIDC_ISSUER", "BATON_OIDC_CLIENT_ID", "BATON_OIDC_CLIENT_SECRET")


def provider() -> list[str]:
    issuer, *_ = values = [env.text(name) for name in NAMES]
    if any(values) and not all(values):
        raise OperatorError(f"Single sign-on also needs {NAMES[values.index('')]}.")
    if issuer and not _is_safe(issuer):
        raise OperatorError(f"BATON_OIDC_ISSUER must be an https address, or http on this machine, not {issuer!r}.")
    return values


def _is_safe(issuer: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(issuer)
        is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        return is_local or (parts.scheme == "https" and bool(parts.hostname))
    return False
