"""Django's middleware for browsers. Programs send a token or a signature, and their requests pass straight through."""

from typing import Any

from django.contrib.auth import middleware as auth
from django.contrib.messages import middleware as messages
from django.contrib.sessions import middleware as sessions
from django.http import HttpRequest
from django.middleware import common
from django.utils.deprecation import MiddlewareMixin

from tracker.server.messages import LEAN_PREFIXES


class ForBrowsers(MiddlewareMixin):
    def __call__(self, request: HttpRequest) -> Any:
        return self.get_response(request) if request.path.startswith(LEAN_PREFIXES) else super().__call__(request)


class SessionMiddleware(ForBrowsers, sessions.SessionMiddleware):
    pass


class CommonMiddleware(ForBrowsers, common.CommonMiddleware):
    """Agents and probes may reach the server by any name, so their `Host` is not checked."""


class AuthenticationMiddleware(ForBrowsers, auth.AuthenticationMiddleware):
    pass


class MessageMiddleware(ForBrowsers, messages.MessageMiddleware):
    pass
