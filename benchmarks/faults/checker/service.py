"""What is asked of the servers, beside the promises."""

from collections.abc import Iterator
from itertools import zip_longest

from benchmarks.faults.checker.outages import RECONNECT_SECONDS, may_fail
from benchmarks.faults.checker.replay import Replay
from benchmarks.faults.history import BROKEN, TIMED_OUT


def whole_feed(replay: Replay) -> Iterator[str]:
    for company, followed in replay.history.followed.items():
        for place, (seen, stored) in enumerate(zip_longest(followed, replay.history.feeds[company]), 1):
            if seen != stored and (seen or stored not in replay.history.late):
                yield f"event {place} of {company} is {stored}, but its follower was given {seen}"
                break


def no_deadlock(replay: Replay) -> Iterator[str]:
    """A server reports a deadlock as a 503, which may be lost among those of an outage. PostgreSQL's log is sure."""
    lines = replay.history.database_log.splitlines()
    for place, line in enumerate(lines):
        if "deadlock detected" in line:
            yield "\n".join(text[:300] for text in lines[place : place + 8])


def no_server_error(replay: Replay) -> Iterator[str]:
    history = replay.history
    for op in [*history.operations, *(probe for probe in history.probes if probe.kind == "heartbeat")]:
        company = history.principals[op.actor]["company"]
        for attempt in op.attempts:
            if attempt.status >= 500 and attempt.status != 503:
                logged = [e["exception"] for e in history.exceptions if attempt.began <= e["time"] <= attempt.ended]
                yield "\n".join([f"{attempt.status}: {op}", *logged])
            if attempt.status == 503 and not may_fail(history, attempt.began, attempt.ended, company, attempt.server):
                yield f"503 at {attempt.ended:.3f}, which no fault explains: {op} {attempt.cause}"
    for entry in history.exceptions:
        if not may_fail(history, entry["time"] - RECONNECT_SECONDS, entry["time"], company=None, server=None):
            yield f"a server logged, at {entry['time']:.3f}: {entry['exception']}"


def recovery(replay: Replay) -> Iterator[str]:
    for fault in replay.history.faults:
        if not fault.recovered:
            yield f"the servers did not recover from the fault '{fault.kind}' at {fault.began:.3f}"
    for op in replay.history.operations:
        if op.status in (BROKEN, 503) or any(attempt.status == TIMED_OUT for attempt in op.attempts):
            yield f"a request was left without an answer: {op}"
