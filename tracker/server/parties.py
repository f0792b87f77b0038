"""Whose share of the server a request uses. It is settled before the request has a thread, so without a query."""

import re
from collections import OrderedDict
from uuid import UUID

from reviews import tokens
from tracker.server.messages import Request

REMEMBERED_CALLERS = 10_000
COMPANY_PATH = re.compile(r"/api/companies/([^/]+)")


class Parties:
    """A caller shares with its own company, and never with one that it merely names in a path."""

    def __init__(self) -> None:
        self._companies = OrderedDict[int, list[str]]()  # by the hash of a key or a cookie

    def of(self, request: Request) -> str:
        if request.path.startswith("/webhooks/"):
            return request.path
        credential = _credential(request)
        if mark := credential.partition(tokens.RUN_PREFIX)[2][: tokens.COMPANY_MARK_LENGTH]:
            return mark
        own = self._companies.get(hash(credential), [])
        if path := COMPANY_PATH.match(request.path):
            named = _mark(path[1])
            return named if named in own else f"{named} {credential}"
        return own[0] if len(own) == 1 else credential

    def learn(self, request: Request, companies: list[UUID]) -> None:
        """This only orders queues. Every request is authenticated anew."""
        credential = _credential(request)
        if companies and tokens.RUN_PREFIX not in credential:
            self._companies[hash(credential)] = [_mark(each) for each in companies]
            self._companies.move_to_end(hash(credential))
            if len(self._companies) > REMEMBERED_CALLERS:
                self._companies.popitem(last=False)


def _credential(request: Request) -> str:
    return request.variables.get("HTTP_AUTHORIZATION") or request.variables.get("HTTP_COOKIE", "")


def _mark(company_id: UUID | str) -> str:
    return str(company_id)[: tokens.COMPANY_MARK_LENGTH].lower()
