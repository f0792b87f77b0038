"""A diff's lines as HTML, coloured for their language."""

import re
import time
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from itertools import groupby
from posixpath import basename, splitext

from django.utils.safestring import mark_safe
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String

from tracker.admin.changes.files import Row

# For a page. Past them, and for a minified line, the text is shown without colour.
CPU_SECONDS = 0.3
LANGUAGES = 12
LONGEST_LINE = 500

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Keyword, "k"),
    (Number, "m"),
    (Name.Function, "n"),
    (Name.Class, "n"),
    (Name.Tag, "k"),
)
# Characters that would hide code, or show it in another order than it runs.
_UNSEEN = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def visible(text: str) -> str:
    """As HTML."""
    return mark_safe(_UNSEEN.sub(lambda found: f"<mark>U+{ord(found[0]):04X}</mark>", escape(text, quote=False)))


class Highlighter:
    """One for each page."""

    def __init__(self) -> None:
        self._seconds_left, self._names = CPU_SECONDS, set[str]()

    def __call__(self, path: str, rows: Sequence[Row]) -> list[str]:
        texts = [row.text.removesuffix("\r") for row in rows]
        html = [visible(text) for text in texts]
        lexer = self._lexer_for(path)
        for _, group in groupby(range(len(rows)) if lexer else (), key=lambda at: rows[at].kind == "gap"):
            hunk = [at for at in group if len(texts[at]) <= LONGEST_LINE]
            # Each side alone, since a string that opens on both would seem to close.
            for kind in ("removed", "added") if any(rows[at].kind == "removed" for at in hunk) else ("added",):
                side = [at for at in hunk if rows[at].kind in ("same", kind)]
                assert lexer
                for at, line in zip(side, self._coloured(lexer, [texts[at] for at in side]), strict=False):
                    html[at] = mark_safe(line)
        return html

    def _lexer_for(self, path: str) -> Lexer | None:
        """By its ending, since finding one is slow."""
        name = f"file{splitext(path)[1]}" if splitext(path)[1] else basename(path)
        if len(self._names) < LANGUAGES:
            self._names.add(name)
        return _lexer(name) if name in self._names and self._seconds_left > 0 else None

    def _coloured(self, lexer: Lexer, texts: list[str]) -> list[str]:
        """Nothing, unless the lexer gives back exactly the text, and in time."""
        code, lines, seen = "\n".join([*texts, ""]), [""], []
        until = time.thread_time() + self._seconds_left
        for _, token, text in lexer.get_tokens_unprocessed(code):
            self._seconds_left = until - time.thread_time()
            if self._seconds_left <= 0:
                return []
            seen.append(text)
            style = _class_of(token)
            for number, part in enumerate(text.split("\n")):
                if number:
                    lines.append("")
                lines[-1] += f'<span class="{style}">{visible(part)}</span>' if style and part else str(visible(part))
        return lines if "".join(seen) == code else []


@lru_cache(maxsize=200)
def _class_of(token: tuple[str, ...]) -> str:
    return next((style for family, style in _CLASSES if token[: len(family)] == family), "")


@lru_cache(maxsize=1_000)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None
