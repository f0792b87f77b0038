"""A comment as its reader sees it: pieces of text, each marked with where it stands.

Verdicts and mentions both read comments through this module, so they agree on what is code, a quote or mail history.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from reviews.grammar.mail import history_start
from reviews.grammar.quotes import fenced_lines, with_plain_marks

# markdown-it takes many seconds over a megabyte of brackets or nested lists, so its work is metered.
# A step is about one line, table cell or punctuation mark.
MAX_STEPS = 30_000


class TooComplexError(Exception):
    """The comment has more Markdown structure than MAX_STEPS pays for."""


class Place(IntEnum):
    """Where text stands, from the writer's own plain words to words taken back."""

    TOP = 0
    NESTED = 1  # a list, table, link or HTML element
    QUOTED = 2  # code, a quote or mail history
    STRUCK = 3


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    place: Place
    link: str = ""


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, heading, table cell or stretch of HTML."""

    lines: list[list[Piece]]
    heading_level: int = 0
    hash_heading: bool = False
    below_heading: bool = False  # a paragraph on the very next line after the heading that was yielded before it


_ODD_SPACE = re.compile("[\u00a0\u2007\u202f]")
_HTML = re.compile(r"(<!--.*?(?:-->|\Z)|</?[a-zA-Z][^<>]*+>?)", re.DOTALL)
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*+)")
_CLOSING_TAG = re.compile(r"</([a-zA-Z][\w-]*+)")
_QUOTING_ELEMENTS = {"blockquote", "q", "pre", "code", "kbd", "samp", "tt", "script", "style", "textarea", "template"}
_ELEMENT_PLACES = (
    dict.fromkeys(("details", "summary", "div", "table", "ul", "ol"), Place.NESTED)
    | dict.fromkeys(_QUOTING_ELEMENTS, Place.QUOTED)
    | dict.fromkeys(("s", "del", "strike"), Place.STRUCK)
)


def normalise(text: str) -> str:
    """Undo what mail and chat clients do to text, and what Markdown would trip over."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
    return with_plain_marks(text if text.isascii() else _ODD_SPACE.sub(" ", text))


def read_blocks(text: str, wanted: re.Pattern[str]) -> Iterator[Block]:
    """The blocks of a normalised comment in which `wanted` occurs. Code blocks are left out.

    Raises TooComplexError after yielding those that could be read within MAX_STEPS.
    """
    source = _through_last_match(text, wanted)
    if not source:
        return
    env: EnvType = {"steps": 0}
    tokens, complete = _parse_blocks(source, env)
    quoted = _quoted_lines(source, tokens)
    elements = _OpenElements(text)
    quotes = 0
    heading_end = None
    env["steps"] = 0
    for index, token in enumerate(tokens):
        if token.tag == "blockquote":
            quotes += token.nesting
        start, end = token.map or (0, 0)
        below_heading = start == heading_end and token.level == 1 and tokens[index - 1].type == "paragraph_open"
        if token.type == "html_block":
            place = Place.QUOTED if quotes else Place.NESTED
            block = Block(_html_lines(token.content, place, elements, env))
        elif token.type == "inline" and (below_heading or "<" in token.content or wanted.search(token.content)):
            place = Place.QUOTED if quotes else Place.NESTED if token.level > 1 else Place.TOP
            opener = tokens[index - 1]
            level = int(opener.tag[1]) if opener.type == "heading_open" else 0
            lines = _inline_lines(token.content, place, elements, env)
            block = Block(lines, level, opener.markup.startswith("#"), below_heading)
            heading_end = end if block.hash_heading else None
        else:
            continue
        yield from _split_off_quoted(block, start, end, quoted)
    if not complete:
        raise TooComplexError


def _through_last_match(text: str, wanted: re.Pattern[str]) -> str:
    """Nothing after the next blank line changes how a match reads, so a long log below it is never parsed."""
    last = max((match.end() for match in wanted.finditer(text)), default=0)
    if not last:
        return ""
    end = text.find("\n\n", last)
    return text if end < 0 else text[:end]


def _parse_blocks(source: str, env: EnvType) -> tuple[list[Token], bool]:
    tokens: list[Token] = []
    lines = source.split("\n", MAX_STEPS)
    try:
        _parser.block.parse("\n".join(lines[:MAX_STEPS]), _parser, env, tokens)
    except TooComplexError:
        return tokens, False
    return tokens, len(lines) <= MAX_STEPS


def _quoted_lines(source: str, tokens: list[Token]) -> list[int]:
    """The numbers, in order, of the lines in mail history or in a quote that Markdown takes for ordinary text."""
    lines = source.split("\n", MAX_STEPS)[:MAX_STEPS]
    code = {line for t in tokens if t.type in ("fence", "code_block") and t.map for line in range(*t.map)}
    fenced = fenced_lines(lines, code)
    return sorted(fenced.union(range(history_start(lines, code | fenced), len(lines))))


def _split_off_quoted(block: Block, start: int, end: int, quoted: list[int]) -> Iterator[Block]:
    """A block from these source lines, cut wherever a quote begins or ends inside it."""
    # A code span joins lines, so a line's number is known only that closely. A doubt falls on the side of the quote.
    slack = max(0, end - start - len(block.lines))

    def is_quoted(numbered: tuple[int, list[Piece]]) -> bool:
        return bisect_left(quoted, numbered[0]) < bisect_right(quoted, numbered[0] + slack)

    for index, (in_quote, run) in enumerate(groupby(enumerate(block.lines, start), is_quoted)):
        lines = [[Piece(piece.text, Place.QUOTED) for piece in line] if in_quote else line for _, line in run]
        yield replace(block, lines=lines, below_heading=block.below_heading and not index and not in_quote)


class _OpenElements:
    """HTML elements outlive Markdown's blocks: what follows `<details>` and a blank line is still inside it."""

    def __init__(self, text: str) -> None:
        self._closed_somewhere = {name.lower() for name in set(_CLOSING_TAG.findall(text))}
        self._names: Counter[str] = Counter()
        self._places: Counter[Place] = Counter()

    @property
    def place(self) -> Place:
        return max(+self._places, default=Place.TOP)

    def see(self, html: str) -> None:
        if html.startswith("<!--") and not html.endswith("-->"):
            self._places[Place.QUOTED] += 1
        if not (tag := _TAG.match(html)):
            return
        name = tag[2].lower()
        if tag[1]:
            change = -1 if self._names[name] else 0
        else:  # `<br>` and the `<String>` of `List<String>` enclose nothing
            change = int(name in _ELEMENT_PLACES or (name in self._closed_somewhere and not html.endswith("/>")))
        self._names[name] += change
        self._places[_ELEMENT_PLACES.get(name, Place.NESTED)] += change


def _html_lines(html: str, place: Place, elements: _OpenElements, env: EnvType) -> list[list[Piece]]:
    _spend(env, html.count("<"))
    lines: list[list[Piece]] = [[]]
    for index, part in enumerate(_HTML.split(html.removesuffix("\n"))):
        if index % 2:
            elements.see(part)
            continue
        here = max(place, elements.place)
        first, *rest = part.split("\n")
        lines[-1].append(Piece(f" {first}", here))
        lines.extend([Piece(text, here)] for text in rest)
    return lines


def _inline_lines(content: str, place: Place, elements: _OpenElements, env: EnvType) -> list[list[Piece]]:
    lines: list[list[Piece]] = [[]]
    link, struck, outer = None, 0, max(place, elements.place)
    for token in _parser.inline.parse(content, _parser, env, []):
        here = Place.STRUCK if struck else outer if link is None else max(outer, Place.NESTED)
        match token.type:
            case "softbreak" | "hardbreak":
                lines.append([])
            case "text" if token.content:
                lines[-1].append(Piece(token.content, here, link or ""))
            case "text_special":  # as typed: whoever escapes a slash or an @ does not mean it
                lines[-1].append(Piece(token.markup, here, link or ""))
            case "code_inline" | "image":
                lines[-1].append(Piece(token.content, max(here, Place.QUOTED)))
            case "html_inline":
                elements.see(token.content)
                outer = max(place, elements.place)
            case "link_open" | "link_close":
                link = str(token.attrs["href"]) if token.nesting > 0 else None
            case "s_open" | "s_close":
                struck += token.nesting
    return lines


def _spend(env: EnvType, steps: float) -> None:
    env["steps"] += steps
    if env["steps"] > MAX_STEPS:
        raise TooComplexError


def _meter_block(state: StateBlock, line: int, _end: int, _silent: bool) -> bool:
    """Runs before each look at a line. The rules may scan that line, and make a token of each cell in the next."""
    start, end = state.bMarks[line], state.eMarks[line]
    made = len(state.tokens) - state.env.get("tokens", 0)
    state.env["tokens"] = len(state.tokens)
    _spend(state.env, 1 + made / 4 + (end - start) / 100 + state.src.count("|", start, end))
    return False


def _meter_inline(state: StateInline, _silent: bool) -> bool:
    """Runs at each punctuation mark. Several rules copy or search the rest of the paragraph from there."""
    searches = state.src[state.pos] in "<[]"
    _spend(state.env, 1 + len(state.src) / (200 if searches else 20_000) + len(state.delimiters) / 20_000)
    return False


_parser = MarkdownIt("commonmark", {"strikethrough_single_tilde": True}).enable(["table", "strikethrough"])
_parser.block.ruler.before("table", "meter", _meter_block, {"alt": ["paragraph", "reference", "blockquote", "list"]})
_parser.inline.ruler.before("text", "meter", _meter_inline)
