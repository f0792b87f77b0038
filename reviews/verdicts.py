"""Comment text -> approve, request changes or nothing. docs/comments.md gives the grammar."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reviews.markup import Block, Piece, Place, TooComplexError, normalise, read_blocks
from reviews.qualifiers import (
    Doubt,
    continues_with_condition,
    doubt_about_approval,
    doubt_about_changes,
    negated_from_above,
)

Outcome = Literal["approved", "changes_requested"]

MAX_VERDICT_CHARACTERS = 20_000  # of all the lines that hold a verdict, together


@dataclass(frozen=True)
class Reading:
    """A verdict, or with no outcome a near miss, whose hint says why it did not count and what to write."""

    outcome: Outcome | None
    hint: str = ""


@dataclass(frozen=True)
class _Statement:
    """What one line says. Even a line that decides nothing can contradict one that would."""

    reading: Reading
    rules_out: tuple[Outcome, ...]


def _near_miss(why: str) -> Reading:
    # The commands are in code spans in mid-line, so a hint that is posted back is not even a near miss.
    how = "To decide, start a new paragraph with `/approve`, or with `/request-changes` and your reason."
    return Reading(None, f"This comment decided nothing: {why}. {how}")


_PROSE = _near_miss("only a command counts as a verdict, and ordinary words do not")
_MISSPELT = _near_miss("its command is not spelt as one that Baton knows")
_MID_LINE = _near_miss("a command counts only at the start of a line")
_NOT_TOP_LEVEL = _near_miss(
    "a verdict does not count in code, a quote, a list, a table, a link, HTML, struck text or mail history, "
    "nor on the line right below a quote or a list"
)
_WRONG_HEADING = _near_miss("a review heading needs two `#` and a space, and its verdict right after the colon")
_WRONG_KEYS = _near_miss(
    "the `decision` line must say just `approved` or `changes_requested`, right beside the line `kind: review`"
)
_TOO_COMPLEX = _near_miss("it is too long or has too much markup to be read safely, so send the verdict by itself")
_DOUBTS = {
    Doubt.NEGATED: _near_miss("its verdict is negated, withdrawn or on hold"),
    Doubt.CONDITIONAL: _near_miss("its verdict reads as conditional, so put any remarks in a paragraph below it"),
    Doubt.QUESTION: _near_miss("its verdict reads as a question"),
    Doubt.BOTH: _near_miss("its lines or words contradict each other"),
    Doubt.TALKED_ABOUT: _near_miss("it reads as a remark about the command"),
}
_OPPOSITE: dict[Outcome, Outcome] = {"approved": "changes_requested", "changes_requested": "approved"}
_EITHER = tuple(_OPPOSITE)

_TELLTALES = ("approv", "lgtm", "change", "review", "decision", "reject", "good", "ship", "+1", "👍", "✅")
_FORM = re.compile(
    r"/(?:approve|lgtm|baton|request|hold|reject|remove-|unapprove)|(?:review|decision|kind)[*_ \t]{0,8}:",
    re.IGNORECASE,
)
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_DROP_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_NOT_OWN_WORDS = "\ufffc"  # stands before text that cannot be a verdict but can still negate one

_WORD_END = rf"(?![\w/'=\u0300-\u036f]|(?:[-.:]|[{_INVISIBLE}]++)\w)"
_COMMAND = re.compile(rf"/(?:(?:baton )?(?P<approved>approve|lgtm)|(?:baton )?request-changes){_WORD_END}")
_OBJECTION = re.compile(r"/(?:baton )?(?:hold(?! cancel)|reject|request.?changes?|unapprove|remove-(?:approve|lgtm))\b")
_HEADING = re.compile(r"review ?:(.*)")
_HEADING_VERDICT = re.compile(
    rf"[^\w?❌🚫⛔👎{_NOT_OWN_WORDS}]*+(?:[a-z]++-\d++[^\w?{_NOT_OWN_WORDS}]++)?(?P<approved>approved){_WORD_END}"
    rf"|[^\w?{_NOT_OWN_WORDS}]*+(?:[a-z]++-\d++[^\w?{_NOT_OWN_WORDS}]++)?changes[ _]requested{_WORD_END}"
)
_REFUSAL = re.compile(r"(?:\bnot|n't|\bcannot|\bun|\bdis)\W?(?:\w+ ){0,2}approv|\b(?:rejected|denied|blocked)\b")
_KIND = re.compile(r"kind ?: ?review")
_DECISION = re.compile(r"decision ?: ?(.*)")

_SLASH_WORD = rf"/(?:baton[ \t]+)?(?:approve|lgtm|request-changes){_WORD_END}"
_LINE_START = r"^(?:[^\w\n]|[\d_]|x\]|<\w{1,10}>){0,40}?"
_NEAR_MISSES = tuple(
    (re.compile(pattern, re.MULTILINE), reading)
    for pattern, reading in (
        (r"^[ ]{0,3}[\\/]/?[ ]?(?:baton[ -]?)?(?:approv|lgtm|request.?change|changes.?request|reject)", _MISSPELT),
        (r"^[ #*]{0,9}review\b.{0,60}?(?:approv|changes?.requested|request.changes|reject)", _WRONG_HEADING),
        (rf"{_LINE_START}(?:{_SLASH_WORD}|review:\W{{0,9}}(?:approved|changes.requested))", _NOT_TOP_LEVEL),
        (rf"{_LINE_START}decision\W{{1,9}}(?:approved|changes.requested)", _NOT_TOP_LEVEL),
        (rf"(?<=[ \t]){_SLASH_WORD}", _MID_LINE),
        (
            r"^[^\w\n>]{0,9}(?:lgtm|(?:i |not )?approv(?:ed?|ing)|looks good|ship it|rejected|changes requested"
            r"|(?:i )?request(?:ing)? changes|needs changes|(?:verdict|status)\W{1,6}approved?)\b"
            r"|^ {0,3}(?:\+1|:\+1:|👍|✅)[^\w\n]{0,9}$"
            r"|(?<=[,.!;] )(?:lgtm|approved|approving|i approve|looks good to me|ship it)[^\w\n?]{0,9}$",
            _PROSE,
        ),
    )
)
_BARE_COMMAND = re.compile(rf"^[ ]{{0,3}}{_SLASH_WORD}|^## review: (?:approved|changes requested)", re.MULTILINE)


def read_verdict(text: str) -> Reading | None:
    """What a comment decides: None for an ordinary comment. When in doubt it decides nothing, and says why."""
    visible = (text if text.isascii() else _DROP_INVISIBLE.sub("", text)).lower()
    if not any(word in visible for word in _TELLTALES):
        return None
    text = normalise(text)
    try:
        statements = list(_statements(text))
    except TooComplexError:
        return _guess_near_miss(text, visible) and _TOO_COMPLEX
    return _weigh(statements) if statements else _guess_near_miss(text, visible)


def _weigh(statements: list[_Statement]) -> Reading:
    verdict = next((s.reading for s in statements if s.reading.outcome), None)
    if verdict is None:
        return statements[0].reading
    objection = next((s.reading for s in statements if verdict.outcome in s.rules_out), None)
    if objection is None:
        return verdict
    return objection if objection in _DOUBTS.values() else _DOUBTS[Doubt.BOTH]


def _guess_near_miss(text: str, visible: str) -> Reading | None:
    """No line of the writer's own is a verdict. This only picks a hint, so it need not parse."""
    if _BARE_COMMAND.search(text.lower()):
        return _NOT_TOP_LEVEL
    visible = normalise(visible)
    return next((reading for pattern, reading in _NEAR_MISSES if pattern.search(visible)), None)


def _statements(text: str) -> Iterator[_Statement]:
    allowance = MAX_VERDICT_CHARACTERS
    for block in read_blocks(text, _FORM):
        lines = ["", *map(_own_words, block.lines), ""]
        for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
            if not _FORM.match(line):
                continue
            allowance -= len(line)
            if allowance < 0:
                raise TooComplexError
            if statement := _read_line(block, above.lower(), line.lower(), below):
                yield statement


def _own_words(line: list[Piece]) -> str:
    marks = {Place.TOP: "", Place.NESTED: _NOT_OWN_WORDS, Place.QUOTED: _NOT_OWN_WORDS}
    text = "".join("~" if piece.place is Place.STRUCK else marks[piece.place] + piece.text for piece in line)
    return " ".join(text.split()).strip(f" {_INVISIBLE}").replace("\u2019", "'")


def _read_line(block: Block, above: str, line: str, below: str) -> _Statement | None:
    if heading := _HEADING.match(line):
        return _read_heading(heading[1], block.heading_level)
    if block.hash_heading:
        return None
    if command := _COMMAND.match(line):
        if negated_from_above(f" {above}"):
            return _Statement(_DOUBTS[Doubt.NEGATED], _EITHER)
        if command["approved"] and continues_with_condition(below):
            return _Statement(_DOUBTS[Doubt.CONDITIONAL], _EITHER)
        return _qualified(command)
    if _OBJECTION.match(line):
        return _Statement(_MISSPELT if "request" in line or "reject" in line else _DOUBTS[Doubt.NEGATED], ("approved",))
    if decision := _DECISION.match(line):
        return _read_decision(decision[1], any(_KIND.fullmatch(other) for other in (above, below.lower())))
    return None


def _read_heading(words: str, level: int) -> _Statement | None:
    if verdict := _HEADING_VERDICT.match(words):
        statement = _qualified(verdict)
        return statement if level == 2 else _Statement(_WRONG_HEADING, statement.rules_out)
    if _REFUSAL.search(_DROP_INVISIBLE.sub("", words)):
        return _Statement(_DOUBTS[Doubt.NEGATED], ("approved",))
    return None


def _read_decision(value: str, beside_kind: bool) -> _Statement | None:
    for outcome, opposite in _OPPOSITE.items():
        if value == outcome:
            return _Statement(Reading(outcome) if beside_kind else _WRONG_KEYS, (opposite,))
    return _Statement(_WRONG_KEYS, ("approved",)) if beside_kind else None


def _qualified(verdict: re.Match[str]) -> _Statement:
    """The verdict, unless the rest of its line takes it back."""
    outcome: Outcome = "approved" if verdict["approved"] else "changes_requested"
    words = _DROP_INVISIBLE.sub("", verdict.string[verdict.end() :])
    doubt = (doubt_about_approval if outcome == "approved" else doubt_about_changes)(words)
    if doubt is None:
        return _Statement(Reading(outcome), (_OPPOSITE[outcome],))
    return _Statement(_DOUBTS[doubt], (outcome,) if doubt is Doubt.NEGATED else _EITHER)
