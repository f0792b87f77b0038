"""Which commit a pull request is at, when its pushes arrive late, twice or out of order."""

from dataclasses import dataclass
from datetime import datetime

from reviews.forges.events import NO_COMMIT

MAX_PUSHES_IN_A_SECOND = 50


@dataclass(frozen=True)
class Head:
    commit: str = ""
    pushed_at: datetime | None = None  # by the forge's clock; None until a push is seen
    moves: tuple[tuple[str, str], ...] = ()  # (before, after) of each push seen with that very time


def after_push(head: Head, *, before: str, commit: str, at: datetime) -> Head:
    """Forges give times to the second, so pushes with one time are ordered by the commit that each replaced."""
    if head.pushed_at is None or at > head.pushed_at:
        return Head(commit, at, ((before, commit),))
    if at < head.pushed_at or before == NO_COMMIT or (before, commit) in head.moves:
        return head

    moves = (*head.moves, (before, commit))[-MAX_PUSHES_IN_A_SECOND:]
    successor = dict(moves)
    # Any push follows the opening. Where nothing says which of two pushes came first, arrival does.
    supersedes = (NO_COMMIT, head.commit) in moves or not before or (before, head.commit) in moves
    latest = commit if supersedes and commit not in successor else head.commit
    while latest in successor:
        latest = successor.pop(latest)
    return Head(latest, at, moves)
