"""JSON in and out."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from reviews import limits
from reviews.refusals import Code, Refusal, invalid

# A list that is longer than this is sent as it is read.
PART_BYTES = 1024 * 1024


def encode(data: object, *, sort_keys: bool = False) -> bytes:
    return orjson.dumps(data, option=orjson.OPT_UTC_Z | (orjson.OPT_SORT_KEYS if sort_keys else 0))


def respond(status: int, body: bytes, headers: dict[str, str] | None = None) -> HttpResponse:
    return HttpResponse(body, status=status, content_type="application/json", headers=headers)


def respond_with_list(items: Iterator[object], headers: dict[str, str]) -> HttpResponse | StreamingHttpResponse:
    parts = _parts(items)
    if len(first := next(parts)) < PART_BYTES:
        return respond(200, first, headers)
    return StreamingHttpResponse(chain([first], parts), content_type="application/json", headers=headers)


def _parts(items: Iterator[object]) -> Iterator[bytes]:
    part = bytearray(b"[")
    for number, item in enumerate(items):
        part += b"," if number else b""
        part += encode(item)
        if len(part) >= PART_BYTES:
            yield bytes(part)
            part.clear()
    yield bytes(part + b"]")


def read_object(request: HttpRequest) -> dict[str, Any]:
    """The request's JSON object. No body at all counts as an empty one."""
    if not request.body:
        return {}
    if request.content_type != "application/json":
        raise Refusal(Code.UNSUPPORTED_MEDIA_TYPE, "Send the body as JSON, with Content-Type: application/json.")
    try:
        data = orjson.loads(request.body.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Refusal(Code.INVALID_REQUEST, f"The body is not UTF-8, from byte {error.start}.") from None
    except orjson.JSONDecodeError as error:
        raise Refusal(Code.INVALID_REQUEST, f"The body is not valid JSON: {error}.") from None
    if not isinstance(data, dict):
        raise Refusal(Code.INVALID_REQUEST, "The body must be a JSON object.")
    _check_storable(data, path="", depth=1)
    return data


def _check_storable(value: object, path: str, depth: int) -> None:
    children: Iterable[tuple[object, object]]
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value)
    else:
        return
    if depth > limits.JSON_DEPTH:
        raise Refusal(Code.INVALID_REQUEST, f"JSON may nest {limits.JSON_DEPTH} levels deep at most.")
    for key, child in children:
        if (isinstance(child, str) and "\0" in child) or (isinstance(key, str) and "\0" in key):
            field = f"{path}{key}"[:200]
            raise invalid(field, f"{field}: Text cannot hold a NUL character.")
        if isinstance(child, dict | list):
            _check_storable(child, f"{path}{str(key)[:50]}.", depth + 1)
