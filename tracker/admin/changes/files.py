"""A diff, file by file. A file's lines are parsed only when they are shown."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.functional import cached_property
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from reviews import limits
from reviews.policy.paths import unquoted

# Of one file. A longer one is shown as it is, without line numbers.
MAX_PARSED_LINES = 50_000
KINDS = {"+": "added", "-": "removed", " ": "same", "@": "gap", "\\": "note"}

_GIT_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_PLAIN_FILE = re.compile(r"^(?=--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_HEADER_WORDS = "diff|index|old mode|new|deleted|(?:dis)?similarity|rename|copy|---|[+]{3}|Binary files?"
_HEADER = re.compile(f"(?:(?:{_HEADER_WORDS}) .*\n?){{0,12}}")
_NAMING = ("diff --git ", "new file mode ", "deleted file mode ", "--- ", "+++ ")


class Row(NamedTuple):
    kind: str
    text: str
    # A gap has the number of the next old line.
    old: int | None = None
    new: int | None = None


@dataclass
class File:
    header: str
    body: str

    @cached_property
    def _names(self) -> tuple[str, str]:
        lines = [line for line in self.header.splitlines()[:20] if line.startswith(_NAMING)]
        lines = [line for line in lines if line.startswith(("--- ", "+++ "))] or lines  # which a space cannot confuse
        # No path is so long or holds "//", and the parser can take very long over a line that does.
        if all(len(line) < 3 * limits.PATH_LENGTH and "//" not in line for line in lines):
            with suppress(UnidiffParseError, IndexError):
                file = PatchSet([f"{line}\n" for line in lines])[0]
                return _path(file.source_file), _path(file.target_file)
        return "", ""

    @property
    def old_path(self) -> str:
        return self._names[0]

    @property
    def path(self) -> str:
        """Blank for text that is not the diff of a file."""
        return self._names[1] or self._names[0]

    @property
    def notes(self) -> list[str]:
        old, new = self._names
        said = ["new" if new else "deleted"] if bool(old) != bool(new) else [f"was {old}"] if old != new else []
        if mode := re.search(r"^new (?:file )?mode (?!100644)(\d{6})|^new mode (\d{6})", self.header, re.MULTILINE):
            said.append(f"mode {mode[1] or mode[2]}")
        return said + (["binary"] if "\nBinary file" in self.header else [])

    @property
    def length(self) -> int:
        return self._text.count("\n") + 1 if self._text else 0

    def count(self, sign: str) -> int:
        return self.body.count(f"\n{sign}")

    @property
    def _text(self) -> str:
        return (self.body if self.path else self.header + self.body).removesuffix("\n")

    @cached_property
    def numbered(self) -> list[Row] | None:
        """None unless every line is accounted for, so that nothing is hidden from a reviewer."""
        lines = self._text.split("\n") if self._text and self.length <= MAX_PARSED_LINES else []
        if not self.path or len(lines) < self.length or any(line[:1] not in (*KINDS, "", "\r") for line in lines):
            return None
        try:
            (file,) = PatchSet(["--- a\n", "+++ b\n", *(f"{line}\n" for line in lines)])
        except (UnidiffParseError, ValueError):
            return None
        rows = []
        for hunk in file:
            rows.append(Row("gap", hunk.section_header, hunk.source_start + (hunk.source_length == 0)))
            for line in hunk:
                text = line.value.removesuffix("\n")
                rows.append(Row(KINDS.get(line.line_type, "note"), text, line.source_line_no, line.target_line_no))
        return rows if len(rows) == len(lines) else None

    def rows(self, start: int, stop: int) -> list[Row]:
        if self.numbered is not None:
            return self.numbered[start:stop]
        lines = self._text.split("\n", min(stop, self.length))[start:stop] if self._text else []
        return [Row(KINDS[line[0]], line[1:]) if line[:1] in ("+", "-", " ") else Row("note", line) for line in lines]


def _path(name: str) -> str:
    return "" if name == "/dev/null" else re.sub("^[abciow]/", "", unquoted(name))


def files_of(diff: str) -> list[File]:
    text = diff.removeprefix("\N{BYTE ORDER MARK}")
    if text.count("\r\n") == text.count("\n"):  # the whole diff was saved that way, and not only a file in it
        text = text.replace("\r\n", "\n")
    text = text.rstrip("\n") + "\n"
    parts = (_GIT_FILE if _GIT_FILE.search(text) else _PLAIN_FILE).split(text, maxsplit=limits.PATHS)
    files = []
    for part in parts:
        end = _HEADER.match(part).end()  # type: ignore[union-attr]
        if part.strip():
            files.append(File(part[:end], part[end:]))
    return files
