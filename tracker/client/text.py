"""Users' text on its way in from a file and out to a terminal."""

import json
import re

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. Raises UnicodeDecodeError rather than guess."""
    return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """The text with its terminal escapes and direction overrides spelt out."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
