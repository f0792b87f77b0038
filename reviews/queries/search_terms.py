"""What a search asks for. The database takes each term apart, with the functions that it indexes texts by."""

import re
from dataclasses import dataclass

from django.db import connection

from reviews.grammar.scripts import is_unspaced

_QUOTES = '"\u201c\u201d\u201e\uff02'
_TERM = re.compile(rf"(?P<minus>(?<!\S)-+)?(?:[{_QUOTES}](?P<phrase>[^{_QUOTES}]*).?|(?P<word>[^\s{_QUOTES}()|&!]+))")
_PROSE = re.compile(r"\S\s+\S|\w['\u2019]\w")
_SPELLINGS = """
    SELECT DISTINCT place, spaced, tsvector_to_array(reviews_lexemes(spaced)),
        EXISTS (SELECT FROM string_to_table(spaced, ' ') AS word WHERE ts_lexize('english_stem', word) = '{}')
    FROM unnest(%s::text[]) WITH ORDINALITY AS terms (term, place), reviews_plain(term) AS plain,
        unnest(ARRAY[reviews_spaced(plain), reviews_spaced(reviews_parted(plain))]) AS spaced
    WHERE spaced <> '' ORDER BY place, spaced
"""


@dataclass(frozen=True)
class Spelling:
    """`OrderService` has two: `orderservice` and `order service`."""

    spaced: str
    lexemes: list[str]  # which a text must have, though they may stand apart in it
    is_stemmed: bool  # not `a.py`, which would lose its `a`, as too common, and find every `py`

    @property
    def is_one_lexeme(self) -> bool:
        return " " not in self.spaced and (len(self.lexemes) == 1 or self.spaced in self.lexemes)

    @property
    def string(self) -> str:
        """With a space at each end where a word must end."""
        before, after = ("" if is_unspaced(self.spaced[end]) else " " for end in (0, -1))
        return before + self.spaced + after


@dataclass(frozen=True)
class Term:
    spellings: list[Spelling]
    is_excluded: bool

    @property
    def is_settled_by_index(self) -> bool:
        return all(spelling.is_one_lexeme for spelling in self.spellings)


def read_search(text: str) -> list[list[Term]]:
    """The alternatives that `or` separates, each with the terms that must all hold. Words like "the" are left out."""
    matches = list(_TERM.finditer(text))
    typed = [match["phrase"] or match["word"] or "" for match in matches]
    alternatives: list[list[Term]] = [[]]
    for match, spellings in zip(matches, _spellings_of(typed), strict=True):
        if match[0].lower() == "or":
            alternatives.append([])
        elif spellings:
            alternatives[-1].append(Term(spellings, is_excluded=len(match["minus"] or "") % 2 == 1))
    return [terms for terms in alternatives if terms]


def _spellings_of(terms: list[str]) -> list[list[Spelling]]:
    found: list[list[Spelling]] = [[] for _ in terms]
    with connection.cursor() as cursor:
        cursor.execute(_SPELLINGS, [terms])
        for place, spaced, lexemes, has_common_word in cursor.fetchall():
            is_prose = _PROSE.search(terms[place - 1]) is not None
            if lexemes or (" " in spaced and not is_prose):  # `on/off` has none, and is still something to look for
                found[place - 1].append(Spelling(spaced, lexemes, is_stemmed=is_prose or not has_common_word))
    return [[each for each in spellings if each.lexemes] or spellings for spellings in found]
