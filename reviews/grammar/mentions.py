"""Who a comment names: `[@Name](agent://id)` links and plain `@Name`, outside code and quotes."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from uuid import UUID

from reviews.grammar.markup import Piece, Place, TooComplexError, normalise, read_blocks
from reviews.grammar.scripts import SPACED_LETTER, composed, is_accent, is_unspaced

_CANDIDATE = re.compile(rf"[@\uff20](?<!{SPACED_LETTER}.)\S")
# Not in an e-mail address or a URL, and not escaped.
_PLAIN = re.compile(rf"@(?<!{SPACED_LETTER}@)(?<![_/\\.+=@-]@)(?=[^\s@])")
_JOINED = re.compile(rf"[_@]|[-./](?:_|{SPACED_LETTER})")
_LETTER = re.compile(SPACED_LETTER)
# Not punctuation, which in its full width is no part of an address.
_OTHER_WIDTH = re.compile("[\uff10-\uff19\uff20-\uff3a\uff41-\uff5a\uff66-\uff9f]+")
_AGENT_LINK = re.compile(r"agent://([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:$|[/?#])", re.IGNORECASE)
_MARK = "\0"  # normalised text holds none


@dataclass(frozen=True)
class Mentions:
    linked_ids: frozenset[UUID] = frozenset()
    _marked_text: str = ""  # case-folded, with _MARK for the @ of each plain mention

    @property
    def has_plain(self) -> bool:
        return _MARK in self._marked_text

    def names(self, agent_name: str, among: Iterable[str] = ()) -> bool:
        """Whether a plain `@Name` means this agent.

        Give the company's other names as `among`, so that "@Code Reviewer" is not also taken for the agent "Code".
        """
        name = _fold(agent_name)
        if not name or _MARK + name not in self._marked_text:
            return False
        longer = [other for other in map(_fold, among) if other != name and other.startswith(name)]
        starts = (found.start() + 1 for found in re.finditer(_MARK + re.escape(name), self._marked_text))
        return any(self._has(name, at) and not any(self._has(other, at) for other in longer) for at in starts)

    def _has(self, name: str, at: int) -> bool:
        """Whether the name stands here, and ends where a word may."""
        text, end = self._marked_text, at + len(name)
        if not text.startswith(name, at) or _JOINED.match(text, end) or is_accent(text[end : end + 1]):
            return False
        return is_unspaced(name[-1]) or not _LETTER.match(text, end)


def read_mentions(text: str) -> Mentions:
    """The mentions in a comment. In one with too much markup, those that come before the limit."""
    if "@" not in text and "\uff20" not in text:
        return Mentions()
    linked: set[UUID] = set()
    plain: list[str] = []
    with suppress(TooComplexError):
        for block in read_blocks(normalise(text), _CANDIDATE):
            words: list[str] = []
            for line in block.lines:
                for link, pieces in groupby(line, lambda piece: piece.link):
                    label = "".join(map(_spoken, pieces))
                    if (agent := _AGENT_LINK.match(link)) and label.startswith("@"):
                        linked.add(UUID(agent[1]))
                        label = "\ufffc"
                    words.append(label)
                words.append(" ")
            plain.append(_PLAIN.sub(_MARK, _fold("".join(words))))
    return Mentions(frozenset(linked), "\n".join(words for words in plain if _MARK in words))


def _spoken(piece: Piece) -> str:
    return piece.text if piece.place < Place.QUOTED else " \ufffc "


def _fold(text: str) -> str:
    if not text.isascii():
        text = composed("NFC", _OTHER_WIDTH.sub(lambda run: composed("NFKC", run[0]), text))
    return " ".join(text.casefold().split())
