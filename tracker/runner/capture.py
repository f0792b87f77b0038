"""Keeping as much of a command's output as the runner acts on, in bounded memory."""

from collections.abc import Callable

# In characters. The first fits in a comment however JSON escapes it.
WHOLE = 300_000
END = 10_000
LONGEST_LINE_BYTES = 16 * 1024 * 1024


class Capture:
    def __init__(self, translate: Callable[[str], str] | None = None) -> None:
        """`translate` turns a line of standard output into what a person would want to read."""
        self._translate = translate
        self._line = bytearray()
        self._stdout = ""
        self.end = self.end_of_errors = ""
        self.is_finished = False

    @property
    def stdout(self) -> str | None:
        """None unless it is whole, since a part of a text can say the opposite of all of it."""
        return self._stdout if self.is_finished and len(self._stdout) <= WHOLE else None

    def readable(self, data: bytes) -> bytes:
        """No data is the end."""
        if not self._translate:
            return data
        *ended, rest = (data or b"\n").split(b"\n")
        shown = []
        for piece in ended:
            self._extend(piece)
            if line := self._line.decode(errors="replace").removesuffix("\r"):
                shown.append(self._translate(line) if len(self._line) < LONGEST_LINE_BYTES else "[A line was too long]")
            self._line.clear()
        self._extend(rest)
        return "".join(f"{text.rstrip()}\n" for text in shown if text.strip()).encode(errors="replace")

    def _extend(self, piece: bytes) -> None:
        self._line += piece[: LONGEST_LINE_BYTES - len(self._line)]

    def keep(self, text: str, *, is_stdout: bool) -> None:
        self.end = (self.end + text)[-END:]
        if is_stdout:
            self._stdout += text[: WHOLE + 1 - len(self._stdout)]
        else:
            self.end_of_errors = (self.end_of_errors + text)[-END:]
