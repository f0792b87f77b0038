"""Who a comment names: `[@Name](agent://id)` links and plain `@Name`, outside code and quotes."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from uuid import UUID

from reviews.grammar.markup import Piece, Place, TooComplexError, normalise, read_blocks

_CANDIDATE = re.compile(r"@(?<![^\W_]@)\S")
_PLAIN = re.compile(r"@(?<![\w/\\.+=@-]@)(?=[^\s@])")  # not in an e-mail address or a URL, and not escaped
_NAME_END = r"(?![\w@]|[-./]\w)"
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
        not_longer = "".join(f"(?!{re.escape(other.removeprefix(name))}{_NAME_END})" for other in longer)
        return re.search(f"{_MARK}{re.escape(name)}{not_longer}{_NAME_END}", self._marked_text) is not None


def read_mentions(text: str) -> Mentions:
    """The mentions in a comment. In one with too much markup, those that come before the limit."""
    if "@" not in text:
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
    return " ".join(text.casefold().split())
