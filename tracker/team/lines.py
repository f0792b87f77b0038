"""Finding the line of a key in TOML, which no parser tells."""

import tomllib
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

Key = Sequence[str | int]

# What may be open at the end of a line: a list, a list in a table in a list, and a string of several lines.
_ENDINGS = ("", "]", "]}]", '"""', "'''")


def line_of(text: str, key: Key) -> int:
    """The first line by which the key has appeared, or as much of it as the text has."""
    lines = text.split("\n")
    wanted = _depth(tomllib.loads(text), key)
    return bisect_left(range(1, len(lines)), True, key=lambda count: _depth(_start(lines, count), key) >= wanted) + 1


def _start(lines: list[str], count: int) -> Any:
    for end in range(count, 0, -1):
        for ending in _ENDINGS:
            with suppress(tomllib.TOMLDecodeError):
                return tomllib.loads("\n".join([*lines[:end], ending]))
    return {}


def _depth(value: Any, key: Key) -> int:
    for depth, part in enumerate(key):
        if part not in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
            return depth
        value = value[part]
    return len(key)
