"""The checked types that adapters describe payloads with."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationError,
)

from reviews import limits
from reviews.forges.events import Unreadable
from reviews.forges.urls import ThreadUrl, parse_thread_url


class Shape(BaseModel):
    """The part of a payload that Baton reads."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @classmethod
    def read(cls, payload: object) -> Self:
        try:
            return cls.model_validate(payload)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            raise Unreadable(f"{'.'.join(map(str, first['loc'])) or 'JSON'}: {first['msg']}") from None


def _storable(text: str) -> str:
    if "\x00" in text:
        raise ValueError("text may not hold a NUL character")
    return text


def _printable(value: object) -> str:
    text = value if isinstance(value, str) else ""
    return text.replace("\x00", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()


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
# Another system's output, of which no character may keep a red result from counting.
Output = Annotated[str, BeforeValidator(_printable)]
# It is only shown, so nothing in it makes a delivery unreadable.
Login = Annotated[Output, AfterValidator(lambda text: text[:200])]
Number = Annotated[int, Field(gt=0, lt=10**15)]
Line = Annotated[int, Field(ge=0, le=limits.LINE)]
Commit = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z][\w.-]*$", max_length=64)]
Time = Annotated[AwareDatetime, AfterValidator(_in_utc), BeforeValidator(_iso_spelling)]
Url = Annotated[ThreadUrl, PlainValidator(_thread_url)]


class Identified(Shape):
    id: Name
