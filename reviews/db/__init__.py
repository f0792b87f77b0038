"""The database's clock and its named locks."""

from datetime import datetime

from reviews.db import sql


def now() -> datetime:
    moment: datetime = sql.rows("SELECT clock_timestamp()")[0][0]
    return moment


def lock_names(*names: str) -> None:
    """Hold a lock on each name until the transaction ends."""
    sql.execute("SELECT pg_advisory_xact_lock(hashtextextended(n, 0)) FROM unnest(%s::text[]) AS n", [sorted(names)])
