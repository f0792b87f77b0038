"""When a fault excuses a 503, and whose."""

from benchmarks.faults.history import Fault, History

# PgBouncer turns clients away for a second after a failed login to the database.
RECONNECT_SECONDS = 2
# By then nothing that a frozen process had locked is in anybody's way.
TAKE_OVER_SECONDS = 15


def is_away(history: History, began: float, ended: float) -> bool:
    """Whether the database was, at any moment between the two."""
    return any(f.database_back and _meets(f, f.database_back, began, ended) for f in history.faults)


def may_fail(history: History, began: float, ended: float, company: str | None, server: int | None) -> bool:
    """`company` and `server` are None for what could belong to any."""
    return is_away(history, began, ended) or any(
        _meets(fault, fault.lifted, began, ended) and _reaches(fault, began, company, server)
        for fault in history.faults
        if fault.lifted
    )


def _meets(fault: Fault, until: float, began: float, ended: float) -> bool:
    return fault.began <= ended and began <= until + RECONNECT_SECONDS


def _reaches(fault: Fault, began: float, company: str | None, server: int | None) -> bool:
    if fault.company:
        return company in (fault.company, None)
    if fault.kind.startswith("frozen") and server is not None and server not in fault.servers:
        return began <= fault.began + TAKE_OVER_SECONDS
    return True  # a cut connection, or the frozen server itself, which wakes to find its transactions ended
