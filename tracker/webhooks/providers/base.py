"""What every adapter provides."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes

from reviews.forges.events import ForgeEvent, Ignored, Unreadable
from reviews.forges.urls import ThreadUrl

Headers = Mapping[str, str]  # whose keys match in any letter case
Payload = dict[str, Any]

FORM_PREFIX = b"payload="
EDIT = Ignored("Only new comments and reviews count; edits, dismissals and deletions decide nothing.")


class Provider(ABC):
    event_headers: tuple[str, ...] = ()
    delivery_headers: tuple[str, ...]
    signature_help: str

    @abstractmethod
    def is_authentic(self, headers: Headers, body: bytes, secret: str) -> bool: ...

    @abstractmethod
    def to_event(self, name: str, payload: Payload) -> ForgeEvent: ...

    def read(self, name: str, body: bytes) -> ForgeEvent:
        """The event in a delivery that is JSON, or a form with the JSON in `payload`."""
        try:
            payload = json.loads(form_payload(body) if body.startswith(FORM_PREFIX) else body)
        except RecursionError:
            raise Unreadable("The JSON is nested too deeply.") from None
        except ValueError as error:
            raise Unreadable(f"The body is not JSON: {error}") from None
        if not isinstance(payload, dict):
            raise Unreadable("The body is not a JSON object.")
        return self.to_event(name, payload)


@dataclass(frozen=True)
class ApiCall:
    url: str
    payload: Payload


@dataclass(frozen=True)
class Repository:
    forge_url: str
    name: str


class Forge(Provider):
    """A provider that Baton can answer."""

    @abstractmethod
    def authorization(self, token: str) -> dict[str, str]: ...

    @abstractmethod
    def comment_call(self, repository: Repository, thread: ThreadUrl, text: str) -> ApiCall: ...

    @abstractmethod
    def status_call(self, repository: Repository, commit: str, status: Payload) -> ApiCall:
        """`status` has GitHub's fields: state, context, description and maybe target_url."""

    def says_unchanged(self, refusal: bytes) -> bool:
        """Whether a call was refused only because the forge already shows what it asked for."""
        return False


def first_header(headers: Headers, names: tuple[str, ...]) -> str:
    return next((headers[name] for name in names if name in headers), "")


def form_payload(body: bytes) -> bytes:
    return unquote_to_bytes(body.removeprefix(FORM_PREFIX).partition(b"&")[0].replace(b"+", b" "))


def unused(name: str, action: object = None) -> Ignored:
    what = f"{name[:50]!r} ({action[:50]!r})" if isinstance(action, str) else repr(name[:50])
    return Ignored(f"Baton has no use for the event {what}.")
