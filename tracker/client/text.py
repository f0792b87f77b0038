"""Users' text on its way in from a file and out to a terminal."""

import json
import re

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Colours and cursor moves, titles and links, and character sets. Then the same, cut short.
_ESCAPES = re.compile(r"\x1b(\[[0-?]{0,60}[ -/]?[@-~]|\][^\x07\x1b\n]{0,500}(\x07|\x1b\\)|\(B)")
_UNFINISHED = re.compile(r"\x1b(\[[0-?]{0,60}[ -/]?|\][^\x07\x1b\n]{0,500}\x1b?|\()?\Z|\r\Z")


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 or UTF-32 that starts with its mark or with ASCII. Else raises UnicodeDecodeError."""
    return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """The text with its terminal escapes and direction overrides spelt out."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


class WithoutEscapes:
    """For output that arrives in pieces, so that a piece may end inside an escape or a CRLF."""

    def __init__(self) -> None:
        self._held = ""

    def take(self, piece: str, *, final: bool = False) -> str:
        text = self._held + piece
        unfinished = None if final else _UNFINISHED.search(text, max(len(text) - 510, 0))
        self._held = unfinished[0] if unfinished else ""
        return _ESCAPES.sub("", text.removesuffix(self._held))
