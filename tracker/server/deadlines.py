"""The server's deadlines. docs/limits.md explains them."""

from reviews.db.deadlines import Deadlines
from tracker.server import env

LOCK_SECONDS = 3  # on a saturated machine, even a small cascade can hold its rows for over 2
IDLE_SECONDS = 5
JOB_STATEMENT_SECONDS = 30


def for_requests() -> Deadlines:
    """For the sweep too."""
    return Deadlines(LOCK_SECONDS, max(env.seconds("BATON_STATEMENT_SECONDS", 3.5), 0.1), IDLE_SECONDS)


def for_jobs() -> Deadlines:
    return Deadlines(LOCK_SECONDS, max(for_requests().statement, JOB_STATEMENT_SECONDS), IDLE_SECONDS)
