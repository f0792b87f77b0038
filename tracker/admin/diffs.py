"""What changed between two revisions of a document."""

import difflib
from itertools import islice

# Comparing takes time that grows with the square of the length.
MAX_LINES = 2_000
KINDS = {"+": "added", "-": "removed", "@": "gap", " ": "same"}


def diff(old: str, new: str) -> list[tuple[str, str]] | None:
    """Lines, each with its kind. None if the texts are too long to compare."""
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) > MAX_LINES:
        return None
    lines = islice(difflib.unified_diff(before, after, lineterm="", n=2), 3, None)  # past the headers
    return [(KINDS[line[0]], "" if line[0] == "@" else line[1:]) for line in lines]
