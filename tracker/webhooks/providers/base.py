"""What every adapter provides, and the checked types that they describe payloads with."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import unquote_to_bytes

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    StringConstraints,
    ValidationError,
)

from reviews.forges.events import ForgeEvent, Ignored
from reviews.forges.urls import ThreadUrl, parse_thread_url

Headers = Mapping[str, str]  # whose keys match in any letter case
Payload = dict[str, Any]

FORM_PREFIX = b"payload="
EDIT = Ignored("Only new comments and reviews count; edits, dismissals and deletions decide nothing.")


class Malformed(Exception):
    """An authentic delivery that cannot be read."""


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
            raise Malformed("The JSON is nested too deeply.") from None
        except ValueError as error:
            raise Malformed(f"The body is not JSON: {error}") from None
        if not isinstance(payload, dict):
            raise Malformed("The body is not a JSON object.")
        try:
            return self.to_event(name, payload)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            raise Malformed(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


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


class Shape(BaseModel):
    """The part of a payload that Baton reads."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


def _storable(text: str) -> str:
    if "\x00" in text:
        raise ValueError("text may not hold a NUL character")
    return text


def _thread_url(value: object) -> ThreadUrl:
    return parse_thread_url(value if isinstance(value, str) else "")


def _iso_spelling(value: object) -> object:
    """GitLab also writes `2015-05-17 18:21:36 UTC` and `2015-05-17 20:21:36 +0200`."""
    return value.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-") if isinstance(value, str) else value


def _in_utc(moment: datetime) -> datetime:
    if not 1970 < moment.year < 9000:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC)


Name = Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(_storable)]
Text = Annotated[
    str,
    StringConstraints(min_length=0),  # any constraint makes pydantic refuse lone surrogates
    AfterValidator(_storable),
    BeforeValidator(lambda value: "" if value is None else value),
]
Commit = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z][\w.-]*$", max_length=64)]
Time = Annotated[AwareDatetime, AfterValidator(_in_utc), BeforeValidator(_iso_spelling)]
Url = Annotated[ThreadUrl, PlainValidator(_thread_url)]
