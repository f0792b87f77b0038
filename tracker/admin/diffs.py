"""What changed between two revisions of a document."""

import difflib
from itertools import islice

from tracker.admin.changes.since import shared_start

# Comparing takes time that grows with the square of the length.
MAX_LINES = 2_000
CONTEXT = 2
KINDS = {"+": "added", "-": "removed", "@": "gap", " ": "same"}


def diff(old: str, new: str) -> list[tuple[str, str]]:
    """Lines, each with its kind. If the stretch that differs is too long to compare, all of it is shown replaced."""
    before, after = old.splitlines(), new.splitlines()
    start = max(shared_start(before, after) - CONTEXT, 0)
    before, after = before[start:], after[start:]
    end = max(shared_start(before[::-1], after[::-1]) - CONTEXT, 0)
    before, after = before[: len(before) - end], after[: len(after) - end]
    if max(len(before), len(after)) > MAX_LINES:
        return [*(("removed", line) for line in before), *(("added", line) for line in after)]
    lines = islice(difflib.unified_diff(before, after, lineterm="", n=CONTEXT), 3, None)  # past the headers
    return [(KINDS[line[0]], "" if line[0] == "@" else line[1:]) for line in lines]
