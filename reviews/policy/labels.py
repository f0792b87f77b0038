"""Labels are kept as they were typed, and compared without regard to case or to how a letter is encoded."""

import unicodedata
from collections.abc import Iterable

from reviews import limits
from reviews.refusals import invalid


def key(label: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(label.split())).casefold()


def edited(labels: Iterable[str], added: Iterable[str], removed: Iterable[str]) -> list[str]:
    wanted, unwanted = cleaned(added), set(map(key, cleaned(removed)))
    for label in wanted:
        if key(label) in unwanted:
            raise invalid("removeLabels", f"The label {label} is both added and removed. Choose one.")
    return cleaned(label for label in (*labels, *wanted) if key(label) not in unwanted)


def cleaned(labels: Iterable[str]) -> list[str]:
    """Each once, in its first spelling."""
    found: dict[str, str] = {}
    for label in labels:
        name = " ".join(label.split())
        if not 0 < len(name) <= limits.NAME_LENGTH or "," in name:
            raise invalid("labels", f"A label has 1 to {limits.NAME_LENGTH} characters, and no comma.")
        if any(unicodedata.category(letter) in ("Cc", "Cf") and letter != "\N{ZERO WIDTH JOINER}" for letter in name):
            raise invalid("labels", f"The label {name!a} holds an invisible character. Type it again.")
        found.setdefault(key(name), name)
    if len(found) > limits.LABELS:
        raise invalid("labels", f"There may be at most {limits.LABELS} labels.")
    return list(found.values())
