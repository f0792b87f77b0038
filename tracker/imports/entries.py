"""The objects in a JSON file, whether it holds an array, several in a row, or one object to a line."""

import json
import math
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tracker.imports.intake import Intake
from tracker.imports.words import fold

_OPENING = re.compile(r'\s*(?:\{\s*(?:["\'}]|\Z)|\[\s*(?:[\[\]{"]|null|\Z))')
_OBJECT_LINE = re.compile(r'(?:.*\n){0,5}?(?:\[\s*)?\{\s*"\w+" ?:')
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_ASIDE = re.compile(r"(?:```|//|#).*")  # a code fence or a comment
_FIRST_MEMBER = re.compile(r'\{\s*("\w{1,50}")')
_MOST_FAULTS = 100  # in one array, where each costs a pass over the text before it
_decode = json.JSONDecoder(strict=False).raw_decode


def is_json(text: str) -> bool:
    return bool(_OPENING.match(text) or _OBJECT_LINE.match(text))


class Entry:
    """An object whose members are found in any letter case. One of the wrong type is reported and left out."""

    def __init__(self, raw: dict[str, Any], place: str, intake: Intake) -> None:
        self.raw = raw
        self.place = place
        self._members = dict(zip(map(fold, raw), raw.values(), strict=True))
        self._intake = intake

    def has(self, *names: str) -> bool:
        return not self._members.keys().isdisjoint(map(fold, names))

    def get(self, name: str) -> object:
        return self._members.get(fold(name))

    def text(self, *names: str) -> str:
        """The first of these members that has any."""
        for name in names:
            value = self.get(name)
            if isinstance(value, str):
                if value.strip():
                    return value.replace("\r\n", "\n")
            elif type(value) is int or (type(value) is float and math.isfinite(value)):
                return str(value).removesuffix(".0")
            elif value is not None:
                self._wrong(name, "text")
        return ""

    def keyword(self, name: str) -> str:
        """Folded, for a member that only decides what becomes of the entry."""
        value = self.get(name)
        return fold(value) if isinstance(value, str) else ""

    def word(self, *names: str) -> str:
        return self.text(*names).strip()

    def count(self, name: str) -> int:
        value = self.get(name)
        return value if type(value) is int else 0

    def date(self, name: str) -> datetime | None:
        text = self.word(name)
        return None if text.startswith("0001-01-01") else self._intake.date(self.place, text)  # Go's "no time"

    def children(self, name: str, *, bare: str) -> list["Entry"]:
        """The objects in a member, which may hold one or a list. A text or number stands for `{bare: it}`."""
        value = self.get(name)
        if value is None:
            return []
        if isinstance(value, dict):
            value = value.get("nodes", value)
        children = []
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) or type(item) in (str, int):
                children.append(Entry(item if isinstance(item, dict) else {bare: item}, self.place, self._intake))
            elif item is not None:
                self._wrong(name, "an object or a list of them")
        return children

    def names(self, name: str, member: str = "name") -> list[str]:
        return [child.word(member) for child in self.children(name, bare=member)]

    def _wrong(self, name: str, expected: str) -> None:
        self._intake.warn(self.place, f'"{name}" is not {expected}, and was left out.')


def objects(text: str, intake: Intake) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object with its place. Where several share a line, the place counts them too."""
    found = list(_values(text, intake))
    for index, (line, value) in enumerate(found):
        crowded = any(0 <= other < len(found) and found[other][0] == line for other in (index - 1, index + 1))
        place = f"line {line}, item {index + 1}" if crowded else f"line {line}"
        if isinstance(value, dict):
            yield place, value
        else:
            intake.skip(place, str(value) if isinstance(value, ValueError) else "It is not a JSON object.")


def _values(text: str, intake: Intake) -> Iterator[tuple[int, object]]:
    """Each value with its line, and a ValueError for each that is damaged."""
    # In JSON Lines, a damaged line must not take the next with it.
    pieces = [text] if text.lstrip().startswith("[") else re.split(r"(?<=\n)(?=\{)", text)
    line = 1
    for piece in pieces:
        at = counted = depth = faults = 0
        while between := _BETWEEN.match(piece, at):
            depth += between[0].count("[") - between[0].count("]")
            at = between.end()
            line += piece.count("\n", counted, at)
            counted = at
            if at == len(piece):
                break
            if aside := _ASIDE.match(piece, at):
                at = aside.end()
                continue
            try:
                value, at = _decode(piece, at)
            except (ValueError, RecursionError) as error:
                faults += 1
                at = _next_object(piece, at) if faults < _MOST_FAULTS else len(piece)
                lost = ""
                if at == len(piece) and (len(pieces) == 1 or faults == _MOST_FAULTS):
                    lost, depth = " Nothing after it could be read. Was the file cut off?", 0
                yield line, ValueError(f"It is not valid JSON ({_cause(error)}).{lost}")
            else:
                yield from ((line, item) for item in _unwrapped(value))
        if depth > 0 and len(pieces) == 1:
            intake.warn(f"line {line}", "The list is never closed. If the file was cut off, issues are missing.")


def _unwrapped(value: object) -> list[object]:
    """The results of a search, or else the value itself."""
    if isinstance(value, dict) and "title" not in value:
        for name in ("items", "issues"):
            if isinstance(items := value.get(name), list):
                return items
    return [value]


def _next_object(text: str, damaged: int) -> int:
    """Where the next object starts that is laid out like the damaged one."""
    before = text[max(damaged - 40, 0) : damaged]
    indent = before.rpartition("\n")[2]
    first = _FIRST_MEMBER.match(text, damaged)
    if not text.startswith("{", damaged):
        pattern = r"(?=\{)"
    elif "\n" in before and not indent.strip():
        pattern = rf"\n{indent}(?=\{{)"
    else:
        pattern = rf"\}}\s*(?:,|\]\s*\[)\s*(?=\{{\s*{first[1] if first else ''})"
    found = re.compile(pattern).search(text, damaged + 1)
    return found.end() if found else len(text)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg.removesuffix(" at").removesuffix(" starting").lower()
    return "nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
