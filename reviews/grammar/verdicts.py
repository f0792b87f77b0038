"""Comment text -> approve, request changes or nothing. docs/comments.md gives the grammar."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from reviews.grammar.emoji import ASKING, REFUSING, WAITING
from reviews.grammar.markup import TooComplexError, normalise
from reviews.grammar.prose import labels_a_refusal, says_no, says_yes
from reviews.grammar.qualifiers import (
    AGAINST,
    Doubt,
    doubt_about_approval,
    doubt_about_changes,
    doubt_from_above,
    doubt_from_below,
    is_just_no,
    negated_from_above,
    takes_back,
)
from reviews.grammar.sentences import NOT_OWN_WORDS, Line, lines_that_start
from reviews.grammar.vocabulary import INVISIBLE, fold

Outcome = Literal["approved", "changes_requested"]

MAX_VERDICT_CHARACTERS = 20_000  # of all the verdicts, with the lines that are read with them


@dataclass(frozen=True)
class Reading:
    """A verdict, or with no outcome a near miss, whose hint says why it did not count and what to write."""

    outcome: Outcome | None
    hint: str = ""
    withdraws: bool = False  # the writer takes an approval back, as with `/approve cancel`; there is no outcome


@dataclass(frozen=True)
class _Statement:
    """What one line says. Even a line that decides nothing can contradict one that would."""

    reading: Reading
    rules_out: tuple[Outcome, ...]
    wants: Outcome | None = None  # what its writer plainly means, even if the line does not count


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
_WITHDRAWAL = replace(_DOUBTS[Doubt.NEGATED], withdraws=True)
_OPPOSITE: dict[Outcome, Outcome] = {"approved": "changes_requested", "changes_requested": "approved"}
_EITHER = tuple(_OPPOSITE)

_TELLTALES = ("approv", "lgtm", "change", "review", "decision", "verdict", "reject", "good", "ship", "+1", "👍", "✅")
_BAD_TELLTALES = ("fail", "block", "not ready", "/hold", "/deny")
_FORM = re.compile(
    r"/(?:(?:un|dis)?approve|(?:un)?lgtm|baton|request|changes|hold|reject|deny|remove-)"
    r"|(?:review|decision|kind)[*_ \t]{0,8}:",
    re.IGNORECASE,
)

_WORD_END = rf"(?![\w/'=\u0300-\u036f]|(?:[-.:]|[{INVISIBLE}]++)\w)"
_COMMAND = re.compile(rf"/(?:(?:baton )?(?P<approved>approve|lgtm)|(?:baton )?request-changes){_WORD_END}")
_UNAPPROVE = re.compile(rf"/(?:baton )?(?:remove-|un)(?:approv(?:e|al)|lgtm){_WORD_END}")
_RUN_TOGETHER = re.compile(r"/(?:baton )?(?:approve|lgtm)([^\x00-\x7f].*)")  # as Chinese and Japanese are typed
_OBJECTION = re.compile(
    r"/(?:baton )?(?:hold(?! cancel)|reject(?:ed)?|deny|request.?changes?|changes.?requested|(?:un|dis)approve"
    r"|remove-(?:approve|lgtm))(?![a-z\d_/])"
)
_HEADING = re.compile(r"review ?:(.*)")
_GLAD = rf"[^\w{ASKING}{REFUSING}{WAITING}{NOT_OWN_WORDS}]"
_HEADING_VERDICT = re.compile(
    rf"{_GLAD}*+(?:[a-z]++-\d++{_GLAD}++)?(?P<approved>approved){_WORD_END}"
    rf"|[^\w?{NOT_OWN_WORDS}]*+(?:[a-z]++-\d++[^\w?{NOT_OWN_WORDS}]++)?changes[ _]requested{_WORD_END}"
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
        (r"^(?:[^\w\n>]|[\d_]){0,9}(?:\w+ ){0,2}verdict[*_\" ]{0,4}(?:[:=|\u2013\u2014]|- |$)", _PROSE),
        (
            r"^[ #*_]{0,9}(?:status|result|outcome|conclusion)\W{1,9}(?:fail|block|not ready)(?:ed)?\W{0,9}$",
            _PROSE,
        ),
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
_MAY_REQUEST_CHANGES = re.compile(r"/(?:baton )?request-changes|changes[ _]requested", re.IGNORECASE)
_BARE_COMMAND = re.compile(rf"^[ ]{{0,3}}{_SLASH_WORD}|^## review: (?:approved|changes requested)", re.MULTILINE)


def read_verdict(text: str) -> Reading | None:
    """What a comment decides: None for an ordinary comment. When in doubt it decides nothing, and says why."""
    text = normalise(text)
    return _read(text)[0] or (_PROSE if says_no(text) else None)


def contradicts(text: str, outcome: str) -> bool:
    """Whether a comment plainly says the opposite of the outcome that was sent beside it.

    A verdict that counts settles it. Otherwise an approval is contradicted by a refusal, a withdrawal or a conditional
    verdict, and a request for changes only by an approval with nothing against it.
    """
    text = normalise(text)
    reading, statements = _read(text)
    if reading and reading.outcome:
        return reading.outcome != outcome
    if reading is _TOO_COMPLEX:
        return outcome == "approved" and bool(_MAY_REQUEST_CHANGES.search(text))
    wanted = {statement.wants for statement in statements}
    refused = "changes_requested" in wanted or says_no(text)
    return refused if outcome == "approved" else not refused and ("approved" in wanted or says_yes(text))


def _read(text: str) -> tuple[Reading | None, list[_Statement]]:
    visible = fold(text)
    if not any(word in visible for word in _TELLTALES + _BAD_TELLTALES):
        return None, []
    try:
        statements = list(_statements(text))
    except TooComplexError:
        return _guess_near_miss(text, visible) and _TOO_COMPLEX, []
    if not statements:
        return _guess_near_miss(text, visible), []
    reading = _weigh(statements)
    return _DOUBTS[Doubt.BOTH] if reading.outcome == "approved" and labels_a_refusal(text) else reading, statements


def _weigh(statements: list[_Statement]) -> Reading:
    verdict = next((s.reading for s in statements if s.reading.outcome), None)
    objection = verdict and next((s.reading for s in statements if verdict.outcome in s.rules_out), None)
    if verdict and not objection:
        return verdict
    if any(s.reading.withdraws for s in statements):
        return _WITHDRAWAL
    if not objection:
        return statements[0].reading
    return objection if objection in _DOUBTS.values() else _DOUBTS[Doubt.BOTH]


def _guess_near_miss(text: str, visible: str) -> Reading | None:
    """No line of the writer's own is a verdict. This only picks a hint, so it need not parse."""
    if _BARE_COMMAND.search(text.lower()):
        return _NOT_TOP_LEVEL
    return next((reading for pattern, reading in _NEAR_MISSES if pattern.search(visible)), None)


def _statements(text: str) -> Iterator[_Statement]:
    allowance = MAX_VERDICT_CHARACTERS
    for line in lines_that_start(text, _FORM):
        allowance -= line.size
        if allowance < 0:
            raise TooComplexError
        if statement := _read_line(line):
            yield statement


def _read_line(line: Line) -> _Statement | None:
    words = line.sentence.lower()
    if heading := _HEADING.match(words):
        return _read_heading(heading[1], line)
    return None if line.block.hash_heading else _read_command(words, line) or _read_decision(line)


def _read_command(words: str, line: Line) -> _Statement | None:
    if command := _COMMAND.match(words) or _UNAPPROVE.match(words):
        if negated_from_above(line.above):
            return _Statement(_DOUBTS[Doubt.NEGATED], _EITHER)
        rest = words[command.end() :]
        if command.re is _UNAPPROVE:
            return _against(_WITHDRAWAL if takes_back(f" cancel{rest}") else _DOUBTS[Doubt.NEGATED])
        return _against(_WITHDRAWAL) if command["approved"] and takes_back(rest) else _qualified(command, line)
    if _OBJECTION.match(words):
        return _against(_MISSPELT if "request" in words or "reject" in words else _DOUBTS[Doubt.NEGATED])
    if (unspaced := _RUN_TOGETHER.match(words)) and (doubt := doubt_about_approval(unspaced[1])):
        return _against(_WITHDRAWAL if takes_back(unspaced[1]) else _DOUBTS[doubt])
    return None


def _against(reading: Reading) -> _Statement:
    return _Statement(reading, ("approved",), wants="changes_requested")


def _read_heading(words: str, line: Line) -> _Statement | None:
    if verdict := _HEADING_VERDICT.match(words):
        statement = _qualified(verdict, line)
        return statement if line.block.heading_level == 2 else replace(statement, reading=_WRONG_HEADING)
    if _REFUSAL.search(fold(words)):
        return _Statement(_DOUBTS[Doubt.NEGATED], ("approved",), "changes_requested" if "approv" in words else None)
    return None


def _read_decision(line: Line) -> _Statement | None:
    if not (decision := _DECISION.match(line.text.lower())):
        return None
    value = decision[1]
    beside_kind = any(_KIND.fullmatch(other.lower()) for other in (line.above, line.below))
    if value == "approved" and (doubt := doubt_from_below(line.rest)):
        return _Statement(_DOUBTS[doubt], _EITHER, wants="changes_requested")
    for outcome, opposite in _OPPOSITE.items():
        if value == outcome:
            return _Statement(Reading(outcome) if beside_kind else _WRONG_KEYS, (opposite,), wants=outcome)
    return _Statement(_WRONG_KEYS, ("approved",)) if beside_kind else None


def _qualified(verdict: re.Match[str], line: Line) -> _Statement:
    """The verdict, unless the rest of its sentence takes it back."""
    words = verdict.string[verdict.end() :]
    outcome: Outcome = "approved" if verdict["approved"] else "changes_requested"
    if outcome == "approved":
        doubt = doubt_about_approval(words) or doubt_from_below(line.remarks) or doubt_from_above(line.above)
        wants: Outcome | None = "changes_requested" if doubt in AGAINST else None
    else:
        doubt = doubt_about_changes(words)
        wants = outcome if doubt in (Doubt.CONDITIONAL, Doubt.BOTH) else None
    if doubt is None:
        return _Statement(Reading(outcome), (_OPPOSITE[outcome],), wants=outcome)
    # In "/request-changes no", the word may be the reason.
    is_plainly_negated = doubt is Doubt.NEGATED and not (outcome == "changes_requested" and is_just_no(words))
    return _Statement(_DOUBTS[doubt], (outcome,) if is_plainly_negated else _EITHER, wants)
