"""The OpenID Connect provider, through Authlib. Nothing imports this until somebody signs on."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from authlib.integrations.django_client import OAuth, OAuthError
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest

from reviews import limits
from reviews.actions.sign_ons import Account
from reviews.refusals import Code, Refusal
from tracker.public_urls import sign_on_callback_url

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
# A provider that hangs must leave a thread for everyone else.
_callers = threading.BoundedSemaphore(max(settings.BATON_WEB_THREADS - 1, 1))


@cache
def _registered(issuer: str, client_id: str, client_secret: str) -> Any:
    return OAuth().register(
        "sso",
        issuer=issuer,
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


def _client() -> Any:
    return _registered(settings.BATON_OIDC_ISSUER, settings.BATON_OIDC_CLIENT_ID, settings.BATON_OIDC_CLIENT_SECRET)


@contextmanager
def _calling() -> Iterator[None]:
    if not _callers.acquire(blocking=False):
        raise Refusal(Code.UNAVAILABLE, "Single sign-on is busy. Reload this page in a moment.")
    try:
        yield
    except Exception as error:  # whatever the provider sends, however malformed, is its fault and logs nobody in
        logger.warning("Single sign-on failed: %r", error)
        if isinstance(error, OAuthError) and error.error == "access_denied":
            raise Refusal(Code.FORBIDDEN, "The provider did not let you in.") from None
        message = "The provider could not be reached, or its answer was not valid. The server's log has the cause."
        raise Refusal(Code.UNAVAILABLE, message) from None
    finally:
        _callers.release()


def begin(request: HttpRequest, purpose: dict[str, str]) -> str:
    """The address to send the browser to. The purpose is kept in the session, with the state and the nonce."""
    with _calling():
        started = _client().create_authorization_url(sign_on_callback_url())
    _client().save_authorize_data(request, redirect_uri=sign_on_callback_url(), purpose=purpose, **started)
    return str(started["url"])


def finish(request: HttpRequest) -> tuple[Account, dict[str, str]]:
    if not (started := _client().framework.get_state_data(request.session, request.GET.get("state"))):
        message = f"This sign-on is over, or began elsewhere. Start again at {settings.BATON_PUBLIC_URL}."
        raise Refusal(Code.FORBIDDEN, message)
    expected = {"iss": settings.BATON_OIDC_ISSUER, "aud": settings.BATON_OIDC_CLIENT_ID}
    with _calling():
        options = {claim: {"essential": True, "values": [value]} for claim, value in expected.items()}
        token = _client().authorize_access_token(request, claims_options=options)
        if "id_token" not in token:  # and so nothing was verified
            raise ValueError("The provider sent no ID token.")
        return _account(token["userinfo"]), started["purpose"]


def _account(claims: dict[str, Any]) -> Account:
    subject, email = claims["sub"], ""
    if not (isinstance(subject, str) and subject.isprintable() and 0 < len(subject) <= limits.SUBJECT_LENGTH):
        raise ValueError("The ID token's subject is not valid.")
    if claims.get("email_verified") is True:
        with suppress(ValidationError):
            validate_email(claims.get("email"))
            email = claims["email"]
    name = claims.get("preferred_username") or claims.get("name") or email.partition("@")[0]
    return Account(claims["iss"], subject, str(name), email)
