"""Users' text on its way in from a file and out to a terminal."""

import json
import re

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# What UTF-16 in an alphabet other than Latin is full of, when it is taken for UTF-8.
_HIGH_BYTES = re.compile(b"[\0-\6\x0e\x10]")


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 or UTF-32 that starts with its mark or with ASCII. Raises UnicodeDecodeError if in doubt."""
    encoding = json.detect_encoding(data)
    if encoding == "utf-8" and (stray := _HIGH_BYTES.search(data)):
        raise UnicodeDecodeError(encoding, data, stray.start(), stray.end(), "not text")
    return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """The text with its terminal escapes and direction overrides spelt out."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
