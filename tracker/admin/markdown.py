"""People's and agents' Markdown as HTML that can do no harm: no raw HTML, no images, and only plain links."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

# Parsing time follows the number of lines and punctuation marks, and a megabyte of brackets takes many seconds.
MARKS_PER_PAGE = 20_000
_MARK = re.compile(r"[^\w ]|_")
_ALLOWED_LINK = re.compile(r"(https?://|mailto:|agent://|[/#])", re.IGNORECASE)


class Renderer:
    """One for each page. Once its budget is spent, the remaining texts are shown as they were typed."""

    def __init__(self) -> None:
        self._marks_left = MARKS_PER_PAGE

    def __call__(self, text: str) -> str:
        if not text.strip():
            return ""
        marks = sum(1 for _ in islice(_MARK.finditer(text), self._marks_left + 1))
        if marks > self._marks_left:
            return format_html('<div class="prose typed">{}</div>', text)
        self._marks_left -= marks
        return format_html('<div class="prose">{}</div>', mark_safe(_parser().render(text)))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return bool(_ALLOWED_LINK.match(url))


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
    parser.add_render_rule("link_open", _open_link)
    for cell in ("th_open", "td_open"):
        parser.add_render_rule(cell, _open_cell)
    return parser


def _open_link(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    target = str(tokens[index].attrs["href"])
    if target.lower().startswith("agent://"):
        return '<a class="mention">'
    return format_html('<a href="{}" rel="nofollow noreferrer">', target)


def _open_cell(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Alignment as a class, since the content security policy forbids a style attribute."""
    token = tokens[index]
    return format_html('<{} class="{}">', token.tag, str(token.attrs.get("style", "")).removeprefix("text-align:"))
