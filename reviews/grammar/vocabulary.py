"""The word lists in `languages/`, as patterns."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from reviews.grammar.scripts import composed

INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_DROPPED = re.compile(f"[{INVISIBLE}\u202a-\u202e\ufe0f\ufdfa]")  # the last would expand to 18 letters
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")  # kana and Chinese characters
# A word joined to another, as in `non-trivial` or `example.se`, is not that word.
_START, _END = r"(?<!\w)(?<!\w[-./])", r"(?!\w|[-./]\w)"
_SPECIAL = {"*": r"\w{0,20}", "…": "[^,.;:!?。、]{0,30}?", " ": " "}
_PLAIN_LETTERS = str.maketrans("\u0131łё", "il\u0435")


@dataclass(frozen=True)
class Language:
    """In an entry, `*` is the rest of a word, `…` is a few words of the same clause, and `^` is the very start."""

    refusals: Sequence[str] = ()  # refuse by themselves: "noch nicht"
    negations: Sequence[str] = ()  # "nicht", "kein"
    cannot: Sequence[str] = ()  # negate a command on the next line: "no puedo"
    stops: Sequence[str] = ()  # "nein", "warte"
    withdrawals: Sequence[str] = ()
    conditions: Sequence[str] = ()
    approving: Sequence[str] = ()  # refuse after a negation: "nicht freigeben"
    problems: Sequence[str] = ()  # make a negation harmless: "keine Einwände"
    absent: Sequence[str] = ()  # negations that follow the problem: "замечаний нет"
    harmless: Sequence[str] = ()  # look like a negation or a condition, and are neither
    ambiguous: Sequence[str] = ()  # entries above that are also words of another language
    common: Sequence[str] = ()  # frequent words, which settle the language of an ambiguous one
    verdict_labels: Sequence[str] = ()
    senders: Sequence[str] = ()  # a mail header's "From"
    wrote: Sequence[str] = ()
    mail_titles: Sequence[str] = ()
    reports: Sequence[str] = ()  # mark a reviewer's own fields and titles, which are no mail history


LANGUAGES = {
    path.name.removesuffix(".toml"): Language(**tomllib.loads(path.read_text(encoding="utf-8")))
    for path in sorted((files("reviews.grammar") / "languages").iterdir(), key=lambda path: path.name)
    if path.name.endswith(".toml")
}
ENGLISH = LANGUAGES["en"]


def plain(text: str) -> str:
    """Text with one form of each character, and nothing invisible."""
    if text.isascii():
        return text
    return composed("NFKC", _DROPPED.sub("", text)).replace("\u2019", "'")


def fold(text: str) -> str:
    """Plain text in one case, as the patterns expect it."""
    return plain(text).casefold().replace("i\u0307", "i")


def any_of(entries: Iterable[str]) -> str:
    """A pattern that finds any of the entries in folded text, the longest first."""
    whole: list[str] = []
    anywhere: list[str] = []
    for entry in sorted({unicodedata.normalize("NFC", entry).casefold() for entry in entries}, key=_longest_first):
        body = "".join(map(_character, entry.lstrip("*^").replace(" … ", "… ")))
        if entry.startswith("^"):
            anywhere.append(rf"^\W{{0,9}}{body}{'' if _UNSPACED.search(entry) else _END}")
        elif _UNSPACED.search(entry):
            anywhere.append(body)
        elif entry.startswith("*"):
            anywhere.append(body + _END)
        else:
            whole.append(body)
    choices = [f"{_START}(?:{'|'.join(whole)}){_END}"] if whole else []
    return f"(?:{'|'.join(choices + anywhere) or '(?!)'})"


def _longest_first(entry: str) -> tuple[int, str]:
    return -len(entry), entry


def _character(character: str) -> str:
    """An accent may be left out, but not added: `não` finds `nao`, and `si` does not find `sí`."""
    if character in _SPECIAL:
        return _SPECIAL[character]
    base = unicodedata.normalize("NFD", character)[0]
    plain = base if base.isascii() else character.translate(_PLAIN_LETTERS)
    if plain == character:
        return re.escape(character)
    return f"(?:{character}|{plain}e?)" if character in "äöü" else f"[{character}{plain}]"
