"""The database's clock and its locks."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import OperationalError, transaction
from psycopg.errors import LockNotAvailable

from reviews.db import sql

_SET_LOCK_TIMEOUT = "SELECT current_setting('lock_timeout'), set_config('lock_timeout', %s, true)"


def now() -> datetime:
    moment: datetime = sql.rows("SELECT clock_timestamp()")[0][0]
    return moment


def lock_names(*names: str) -> None:
    """Hold a lock on each name until the transaction ends."""
    sql.execute("SELECT pg_advisory_xact_lock(hashtextextended(n, 0)) FROM unnest(%s::text[]) AS n", [sorted(names)])


def plan_for_growth() -> None:
    """For a transaction that fills tables faster than their statistics follow, which would have them read whole."""
    sql.execute("SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)")
    sql.execute("DISCARD PLANS")


class StillLocked(Exception):
    pass


@contextmanager
def waiting_for_locks(seconds: float) -> Iterator[None]:
    """An atomic block that raises `StillLocked` rather than wait longer than this for a lock."""
    is_nested = not transaction.get_autocommit()
    try:
        with transaction.atomic():
            ((usual, _),) = sql.rows(_SET_LOCK_TIMEOUT, [f"{max(1, round(seconds * 1000))}ms"])
            yield
            if is_nested:  # the setting would outlast the block
                sql.execute(_SET_LOCK_TIMEOUT, [usual])
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            raise StillLocked from error
        raise
