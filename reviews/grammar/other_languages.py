"""Negations and conditions outside English, found from word lists alone.

With no grammar to say what a negation is about, any negation counts unless it denies a problem or is in a harmless
phrase. A word that another language also has counts unless the text looks more like another language.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from reviews.grammar.vocabulary import ENGLISH, LANGUAGES, Language, any_of

_OTHERS = [language for language in LANGUAGES.values() if language is not ENGLISH]
_NEARBY = r"(?: (?:[\w']{1,20}+ ){0,3}?(?:\w')?|[\u3040-\u9fff]{0,6}?)"  # a few words on, in the same clause

# Each gives, for one language, the entries to look for.
_Entries = Callable[[Language], Sequence[str]]


def _negations(language: Language) -> Sequence[str]:
    return [*language.refusals, *language.negations, *language.stops, *language.withdrawals]


def _conditions(language: Language) -> Sequence[str]:
    return language.conditions


def _withdrawals(language: Language) -> Sequence[str]:
    return language.withdrawals


def without_harmless(words: str) -> str:
    """Folded words, with phrases such as "keine Einwände" and "si tu veux" replaced. Refusals are left in."""
    words = _harmless().sub("fine", words)
    return words if refuses(words) else _no_problem().sub("fine", words)


def refuses(words: str) -> bool:
    """Whether the words refuse in so many words, like "noch nicht" and "je ne peux pas approuver"."""
    return bool(_refusal().search(words))


def is_only_refusal(words: str) -> bool:
    """Whether they refuse and say at most "I" or "this" besides."""
    refusal = _refusal().search(words)
    if not refusal or sum(map(str.isalnum, words[: refusal.start()] + words[refusal.end() :])) > 3:
        return False
    return refuses(without_harmless(words))


def negates(words: str) -> bool:
    return refuses(words) or any(_found(_negations, words))


def is_only_negation(words: str) -> bool:
    return any(not _has_words(words[: match.start()] + words[match.end() :]) for match in _found(_negations, words))


def ends_with_negation(words: str) -> bool:
    """As a sentence does that is cut off before its verb: "no puedo"."""
    return bool(_cannot().search(words))


def is_only_withdrawal(words: str) -> bool:
    return any(not _has_words(words[: match.start()] + words[match.end() :]) for match in _found(_withdrawals, words))


def has_condition(words: str) -> bool:
    return any(_found(_conditions, words))


def starts_with_condition(words: str) -> bool:
    return any(not words[: match.start()].strip(" ,(") for match in _found(_conditions, words))


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _found(entries: _Entries, words: str) -> Iterator[re.Match[str]]:
    sure, ambiguous = _patterns(entries)
    yield from sure.finditer(words)
    scores: dict[str, int] = {}
    for code, pattern in ambiguous.items():
        if pattern.search(words):
            scores = scores or {other: len(common.findall(words)) for other, common in _common().items()}
            if scores[code] == max(scores.values()):
                yield from pattern.finditer(words)


@cache
def _patterns(entries: _Entries) -> tuple[re.Pattern[str], dict[str, re.Pattern[str]]]:
    sure = any_of(entry for language in _OTHERS for entry in entries(language) if entry not in language.ambiguous)
    ambiguous = {code: set(entries(language)) & set(language.ambiguous) for code, language in LANGUAGES.items()}
    return re.compile(sure), {code: re.compile(any_of(found)) for code, found in ambiguous.items() if found}


@cache
def _common() -> dict[str, re.Pattern[str]]:
    return {code: re.compile(any_of(language.common)) for code, language in LANGUAGES.items()}


@cache
def _cannot() -> re.Pattern[str]:
    return re.compile(any_of(phrase for language in _OTHERS for phrase in language.cannot) + "$")


@cache
def _harmless() -> re.Pattern[str]:
    return re.compile(any_of(phrase for language in _OTHERS for phrase in language.harmless))


@cache
def _no_problem() -> re.Pattern[str]:
    """A negation and then a problem, or a problem and then a word for its absence."""
    pairs = [
        *((language.negations, language.problems) for language in _OTHERS if language.approving),
        *((language.problems, language.absent) for language in _OTHERS if language.absent),
    ]
    return re.compile("|".join(any_of(first) + _NEARBY + any_of(second) for first, second in pairs))


@cache
def _refusal() -> re.Pattern[str]:
    phrases = any_of(phrase for language in _OTHERS for phrase in language.refusals)
    return re.compile("|".join([phrases, *(_negated_approval(language) for language in _OTHERS if language.approving)]))


def _negated_approval(language: Language) -> str:
    """No problem may stand between the two words: "no veo problemas para aprobar" approves."""
    between = rf"(?:(?!{any_of(language.problems)})[\w' ]){{0,24}}?"
    return any_of(language.negations) + between + any_of(language.approving)
