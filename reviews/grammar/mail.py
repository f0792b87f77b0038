"""Where unquoted mail history starts.

Mail clients translate their words and keep their shapes: a block of header fields, a title between dashes, or a line
with an address or a date that ends in a colon. Known words only add the few forms that have no such shape.
"""

import html
import re
from collections.abc import Container, Sequence
from itertools import takewhile
from typing import NamedTuple

from reviews.grammar.vocabulary import ENGLISH, LANGUAGES, any_of, fold, plain

_LONGEST_LINE = 400  # of a longer one, only the two ends are read
_DECORATION = re.compile(r"</?(?:b|strong|i|em|p|div|span|br)\b[^<>@]{0,80}>|[*\\]|(?<!\w)__?(?=[^\W_])|_+(?=:| |$)")
_MAILBOX = r"[\w.+-]@[\w-]{1,63}+(?:\.[^\W\d][\w-]{0,62}+){1,5}+"
# In brackets or at an end of the line, as clients write it. In mid-sentence it is only talked about.
_ADDRESS = re.compile(rf"@[\w.-]{{1,100}}+ ?>|{_MAILBOX}(?: ?[\])]|:?$)|^\S{{0,64}}?{_MAILBOX}|mailto:")
_YEAR = r"(?:19|20|25)\d\d"  # Thai mail counts from 543 BC
_DATE = re.compile(
    rf"(?<![\d.])(?:{_YEAR} ?[-/.年년] ?(?:\d\d? ?[-/.月월]|[^\W\d]{{3,10}}\.? \d)"
    rf"|\d\d?(?:[-/.] ?\d\d?[-/.] ?|[^\d:]{{1,22}}[ -]|, ){_YEAR}(?!\d)"
    r"|\d\d?[-/.]\d\d?[-/.]\d\d\b\D{1,12}\d\d?[:.]\d\d)"
)
_CLOCK = re.compile(r"(?<![\d.])[0-2]?\d[:.h][0-5]\d(?!\d|\.\d{4})")
_COLON_CLOCK = re.compile(r"(?<!\S)[0-2]?\d:[0-5]\d(?!\S*\d)")
_FIELD = re.compile(r"([^\W\d][^\d:,!?/`()<>_]{0,24}?) ?:(?!//) ?(.*)")
_REPLY = re.compile(r"^(?:[^\W\d]{2}|fwd): ")  # RE:, AW:, 回复: and so on, at the start of a subject
_QUOTE = re.compile(r">|\{quote\}")

_SENDER = re.compile(any_of(word for language in LANGUAGES.values() for word in language.senders))
_KNOWN_TITLE = re.compile(any_of(word for language in LANGUAGES.values() for word in language.mail_titles))
_WROTE = re.compile(
    r"(?<!you )(?<!\bi )(?<!\bwe )"
    rf"(?:{any_of(word for language in LANGUAGES.values() for word in language.wrote)}(?:\(.{{1,3}}\))?"
    r"|\b(?:schrieb|schreef)\b.{0,100}) ?(?::|-{2,10})$"
)
# A reviewer's own report has fields, titles and dates too, but with words that no mail client writes.
_REPORT = re.compile(any_of(ENGLISH.reports))


class _Field(NamedTuple):
    names_sender: bool
    signs: frozenset[re.Pattern[str]]  # those of _WEIGHTS that its value has


# Each field of a block counts 1, up to four of them, and a known word for "From" counts as much as an address.
_WEIGHTS = {_ADDRESS: 3, _DATE: 1, _CLOCK: 1, _REPLY: 1}
_HEADER_WEIGHT = 5


def history_start(lines: Sequence[str], skipped: Container[int]) -> int:
    """The number of the first line of history, or one past the last line. `skipped` lines are code or quoted."""
    shown = ["" if number in skipped else _as_shown(line) for number, line in enumerate(lines)]
    filled = [number for number, line in enumerate(lines) if line.strip()]
    fields = [_field(shown[number]) for number in filled]
    for index, number in enumerate(filled):
        line = shown[number]
        if not line or line.startswith(">"):
            continue
        if _is_separator(fold(line)) or (fields[index] and _is_header(fields[index : index + 5])):
            return number
        if _is_attribution(line, shown[max(0, number - 2) : number]):
            # History that the client marked as a quote ends with it, and a reply may follow.
            below = [lines[n].lstrip() for n in filled[index + 1 : index + 3]]
            if not line.endswith(":") and below and shown[filled[index + 1]].endswith(":"):
                del below[0]
            if not (below and _QUOTE.match(below[0])):
                return number
    return len(lines)


def _as_shown(line: str) -> str:
    if len(line) > _LONGEST_LINE:
        line = f"{line[: _LONGEST_LINE // 2]} {line[-_LONGEST_LINE // 2 :]}"
    if line.strip() == "_" * 32:
        return line.strip()
    return " ".join(plain(html.unescape(_DECORATION.sub("", line))).split())


def _is_separator(line: str) -> bool:
    if line == "_" * 32 or (line.endswith(":") and _KNOWN_TITLE.fullmatch(line.rstrip(" :"))):
        return True
    if not line.startswith("--"):
        return False
    title = line.strip("- ")
    if _KNOWN_TITLE.match(title):
        return True
    if not (line.startswith("---") and line.endswith("---") and title[:1].isalnum()) or _REPORT.search(title):
        return False
    return (line.startswith("----") or " " in title) and not any(map(str.isdigit, title))


def _field(line: str) -> _Field | None:
    """A line such as "Sent: Tuesday" under any name, or an address that was wrapped onto a line of its own."""
    if line.startswith("<") and _ADDRESS.search(line):
        return _Field(False, frozenset([_ADDRESS]))
    field = _FIELD.match(fold(line))
    if not field or field[1].count(" ") > 2 or _REPORT.search(field[1]):
        return None
    return _Field(bool(_SENDER.fullmatch(field[1])), frozenset(sign for sign in _WEIGHTS if sign.search(field[2])))


def _is_header(fields: Sequence[_Field | None]) -> bool:
    block = list(filter(None, takewhile(bool, fields)))
    signs = {sign for field in block for sign in field.signs}
    from_sender = any(field.names_sender for field in block)
    return (
        min(len(block), 4) + from_sender * _WEIGHTS[_ADDRESS] + sum(map(_WEIGHTS.__getitem__, signs)) >= _HEADER_WEIGHT
    )


def _is_attribution(line: str, above: Sequence[str]) -> bool:
    """Whether a line ends something like "On Tuesday, Kim wrote:", which may be wrapped over the lines above."""
    if not line.endswith((":", "--")):
        return "@" in line and all(sign.search(line) for sign in (_ADDRESS, _DATE, _CLOCK)) and not _is_report(line)
    if _WROTE.search(fold(line)):
        return True
    if not line.endswith(":"):
        return line.startswith("--") and bool(_DATE.search(line)) and not _is_report(line)
    if _ADDRESS.search(line):
        return True
    for earlier in reversed(above):
        if not earlier or earlier.endswith(("!", ":")) or earlier.startswith((">", "/", "#")):
            break
        line = f"{earlier} {line}"
    return any(sign.search(line) for sign in (_ADDRESS, _DATE, _COLON_CLOCK)) and not _is_report(line)


def _is_report(line: str) -> bool:
    """Past its first word, a capital marks a name: "Release Bot" may well have written the mail."""
    return bool(_REPORT.search(line[:1].lower() + line[1:]))
