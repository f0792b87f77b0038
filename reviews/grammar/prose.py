"""Verdicts in ordinary words, such as `Verdict: REJECT`. They decide nothing, but can contradict what would."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from reviews.grammar import other_languages
from reviews.grammar.emoji import REFUSING, with_emoji
from reviews.grammar.markup import Place, TooComplexError, read_blocks
from reviews.grammar.qualifiers import AGAINST, doubt_about_approval, is_just_no
from reviews.grammar.sentences import NOT_OWN_WORDS, own_words
from reviews.grammar.vocabulary import LANGUAGES, fold

MAX_CANDIDATES = 1_000  # lines or sentences that may be a verdict, in one comment
_READ = 300  # characters of each

_WHICH = r"(?:(?:final|overall|my|review|code review|qa)[ _])?"
_VERDICT = sorted({word for language in LANGUAGES.values() for word in language.verdict_labels})
_NAMES = (*_VERDICT, "decision", "recommendation", "review")
_NAME = rf"(?:{'|'.join(_NAMES)}|review[ _](?:result|status|outcome))"
_COLON = r"[*_\" \t]{0,8}(?:[:\uff1a=\u2013\u2014]|- )"
_LABEL = re.compile(_NAME + _COLON, re.IGNORECASE)
_LABELLED = re.compile(rf"[^\w{NOT_OWN_WORDS}]{{0,9}}{_WHICH}{_NAME}{_COLON}(.*)")
# The value may be below a heading, or in the next cell of a table.
_LABEL_APART = re.compile(
    rf"^([#*_| ]{{0,9}}{_WHICH}{_NAME}[*_]{{0,2}}):?([*_]{{0,2}}) *(?:\||\n{{1,2}}(?=[^\w\s>`~/#<|-]{{0,9}} ?\w))",
    re.IGNORECASE | re.MULTILINE,
)

_REFUSAL = (
    r"(?:reject(?:ed|ing)?|(?:not[ _]|un|dis)approved?|request(?:ing|ed|s)?[ _-]changes?|nack|not lgtm"
    r"|changes?[ _-](?:are )?(?:requested|required|needed)"
    r"|needs?[ _-](?:more )?(?:work|changes?|revisions?|fixes|rework)"
    r"|(?:do not|don't|cannot|can't|won't)[ _](?:approve|merge))"
)
# These refuse only as the value of a verdict. Elsewhere they may be about a test or a request.
_BAD_RESULT = (
    r"(?:fail(?:ed|s)?|block(?:ed)?|den(?:y|ied)|declined?|no[ -]go|revise|rework|hold|changes"
    r"|not (?:ready|accept\w+))"
)
# "Rejected uploads are cleaned up" and "Changes requested: none" refuse nothing.
_ENDS = (
    r"(?: (?:this|it|pr|change|merge|yet|for now|as is))*"
    r"(?:[^\w?]*+$| ?[.!,;(\u2013\u2014]| - |: (?!no\b|none|nothing|n/a|0)"
    r"| (?:because|until|since|due to|pending|with (?:comments|notes|feedback))\b)"
)
_REFUSING_VALUE = re.compile(rf"[^\w{REFUSING}]*+(?:[{REFUSING}]|(?:{_REFUSAL}|{_BAD_RESULT}){_ENDS})")
_APPROVAL = r"(?:approved?|lgtm|accept(?:ed)?|pass(?:ed)?|ship it|looks good(?: to me)?)"
_APPROVING_VALUE = re.compile(rf"\W*+{_APPROVAL}\b(.*)")
_ONLY_APPROVAL = re.compile(rf"[^\w>`~]{{0,9}}(?:i )?{_APPROVAL}(?:,? thanks)?[^\w?]*+|👍|:?\+1:?")
_REFUSING_SENTENCE = re.compile(
    rf"^[^\w{NOT_OWN_WORDS}]*+(?:{_WHICH}(?:status|result|outcome|conclusion|assessment) ?:\W*+"
    rf"|please |i(?: am|'m)? |this is )?(?:{_REFUSAL}|not ready to merge){_ENDS}|^👎\W*+$"
    r"|\b(?:i|we)(?: am|'m| are|'re)? (?:do not|don't|can ?not|can't|will not|won't|not|unable to) (?:yet )?"
    r"approv(?:e|ing)\b(?! of)"
)
_TELLTALES = ("reject", "approv", "change", "need", "nack", "merge", "lgtm", "👎", ":thumbsdown", ":-1:")
_MAY_REFUSE = re.compile("|".join(_TELLTALES), re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r"(?<=[.!]) ")
_OPENING = re.compile(r"\s*+(\w[^.!,。\uff01\uff0c\n]{0,60}+)(?:[.!,。\uff01\uff0c]|$)", re.MULTILINE)


def labels_a_refusal(text: str, up_to: Place = Place.TOP) -> bool:
    """Whether a line of the writer's own, standing no deeper than `up_to`, gives a refusal as their verdict."""
    return any(map(_refuses, _labelled_values(text, up_to)))


def says_no(text: str) -> bool:
    """Whether the writer plainly refuses the work: under a label, or in a sentence that does little else."""
    if (opening := _OPENING.match(text)) and other_languages.is_only_refusal(fold(opening[1])):
        return True
    return labels_a_refusal(text, Place.NESTED) or any(map(_REFUSING_SENTENCE.search, _sentences(text)))


def says_yes(text: str) -> bool:
    """Whether the writer plainly accepts the work: under a label, or in a comment that says nothing else."""
    if _ONLY_APPROVAL.fullmatch(fold(text.strip())):
        return True
    approvals = filter(None, map(_APPROVING_VALUE.match, _labelled_values(text, Place.TOP)))
    return any(
        not any(map(str.isalnum, approval[1])) and not doubt_about_approval(approval[1]) for approval in approvals
    )


def _refuses(value: str) -> bool:
    if approval := _APPROVING_VALUE.match(value):
        return doubt_about_approval(approval[1]) in AGAINST
    return bool(_REFUSING_VALUE.match(value)) or is_just_no(value) or other_languages.is_only_refusal(value)


def _labelled_values(text: str, up_to: Place) -> Iterator[str]:
    if not _has_any(text, _NAMES):
        return iter(())
    lines = (line for block in _own_blocks(_LABEL_APART.sub(r"\1\2: ", text), _LABEL, up_to) for line in block)
    return (labelled[1] for line in _candidates(lines, _LABEL) if (labelled := _LABELLED.match(line)))


def _sentences(text: str) -> Iterator[str]:
    if not _has_any(text, _TELLTALES):
        return iter(())
    # A line break may end a sentence or only wrap it, so both readings are tried.
    stretches = (words for block in _own_blocks(text, _MAY_REFUSE, Place.TOP) for words in {" ".join(block), *block})
    return _candidates((sentence for words in stretches for sentence in _SENTENCE_BREAK.split(words)), _MAY_REFUSE)


def _has_any(text: str, words: tuple[str, ...]) -> bool:
    """Many times faster than a pattern, and most comments have none."""
    return any(map(text.lower().__contains__, words))


def _own_blocks(text: str, wanted: re.Pattern[str], up_to: Place) -> Iterator[list[str]]:
    with suppress(TooComplexError):  # these words decide nothing, so a long log may go unread
        for block in read_blocks(text, wanted):
            yield [own_words(line, up_to) for line in block.lines if any(piece.place <= up_to for piece in line)]


def _candidates(stretches: Iterator[str], wanted: re.Pattern[str]) -> Iterator[str]:
    return (with_emoji(fold(words[:_READ])) for words in islice(filter(wanted.search, stretches), MAX_CANDIDATES))
