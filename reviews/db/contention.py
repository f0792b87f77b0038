"""Telling a slow transaction from a stuck one. PostgreSQL's timeouts end a wait for either."""

from django.db import OperationalError
from psycopg.errors import LockNotAvailable, QueryCanceled

from reviews.db import deadlines, sql

# Once a wait has ended, PostgreSQL no longer says whom it was for. So this looks at every session that could block a
# write. One that itself waits for a lock is as stuck as its blocker, which is judged too. Autovacuum has no user.
_ANY_STUCK = """
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
    AND pid IN (SELECT pid FROM pg_locks WHERE granted AND locktype <> 'virtualxid' AND mode <> 'AccessShareLock')
    AND (
        application_name <> current_setting('application_name')
        OR (wait_event_type = 'Lock' OR state_change > clock_timestamp() - make_interval(secs => %s)) IS NOT TRUE
    )
"""


def is_worth_another_wait(error: OperationalError) -> bool:
    """Whether a timeout caused this, while all who hold locks are Baton's own and still get on with their work."""
    limits = deadlines.current()
    # Waits for one holder after another add up to the statement's timeout.
    timed_out = isinstance(error.__cause__, LockNotAvailable | QueryCanceled)
    return limits is not None and timed_out and not sql.rows(_ANY_STUCK, [limits.lock / 2])
