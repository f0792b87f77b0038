"""Where words end. In some scripts no space says so, and any character may begin or end a word."""

import re
import unicodedata
from typing import Literal

# Whole blocks: Thai to Burmese, Khmer, Tai, Japanese, Chinese, and Korean, which joins its particles to the word.
_UNSPACED = (
    "\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u3005-\u3007\u3040-\u31ff\u3400-\u9fff"
    "\uac00-\ud7ff\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff"
)
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
SPACED_LETTER = rf"[^\W_{_UNSPACED}]"  # or digit: what would make the word beside it a longer one
_MAYBE_ACCENTS = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30})")


def is_unspaced(character: str) -> bool:
    return _UNSPACED_CHARACTER.match(character) is not None


def is_accent(character: str) -> bool:
    """Or a vowel sign, or any other mark that changes the letter before it. An emoji's selector does not."""
    return character not in ("", "\ufe0e", "\ufe0f") and unicodedata.category(character).startswith("M")


def composed(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Sorting a run of accents takes quadratic time, so a run longer than any language's is done in pieces."""
    return "".join(unicodedata.normalize(form, piece) for piece in _MAYBE_ACCENTS.split(text))
