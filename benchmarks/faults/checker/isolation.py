"""The promise that trouble stays where it is."""

from collections.abc import Iterator

from benchmarks.faults.checker.locks import noticed
from benchmarks.faults.checker.outages import TAKE_OVER_SECONDS, is_away, may_fail
from benchmarks.faults.checker.replay import Replay
from benchmarks.faults.history import Attempt, Fault, History, Operation, Row

# The design says 5 for both. The rest is for a machine whose cores the trial itself keeps full.
HEALTH_SECONDS = 5 + 3
HELD_SECONDS = 5 + 5
# Baton gives a silent sweep 15. The rest is for the next one to start and do its work.
STUCK_SWEEP_SECONDS = 15 + 5


def leases_kept(replay: Replay) -> Iterator[str]:
    for run in lost_leases(replay):
        lapsed = run["lease_expires_at"]
        if not is_away(replay.history, lapsed - run["lease_seconds"], lapsed):
            yield f"run {run['id']} of the bystander lost its lease at {lapsed:.3f}, while the database was there"


def lost_leases(replay: Replay) -> list[Row]:
    """Of runs that were sending heartbeats: a frozen server may have told a run of its opening too late."""
    beating = {op.run for op in replay.history.probes if op.kind == "heartbeat" and op.acknowledged}
    return [run for id, run in replay.runs.items() if id in beating and run["status"] == "timed_out"]


def held_rows(replay: Replay) -> Iterator[str]:
    """A 503 for another company is not excused by the fault, so `no_server_error` reports that."""
    for seconds, op in held_waits(replay.history):
        if seconds > HELD_SECONDS:
            yield f"no answer for {seconds:.1f} s, while a row was held: {op}"


def held_waits(history: History) -> Iterator[tuple[float, Operation]]:
    holds = [fault for fault in history.faults if fault.company]
    for op in history.operations:
        for attempt in op.attempts:
            for hold in holds:
                if (seconds := min(attempt.ended, hold.lifted) - max(attempt.began, hold.began)) > 0:
                    yield seconds, op


def twin_serves(replay: Replay) -> Iterator[str]:
    """A 503 of the twin after that time is not excused by the fault, so `no_server_error` reports that."""
    for seconds, fault in twin_pauses(replay.history):
        if seconds > TAKE_OVER_SECONDS:
            yield f"the twin kept a request waiting until {seconds:.1f} s into the '{fault.kind}' at {fault.began:.3f}"


def twin_pauses(history: History) -> Iterator[tuple[float, Fault]]:
    """For each frozen server: how long until its twin took a write, and the last of its long waits was over."""
    for fault in history.faults:
        if not (fault.lifted and fault.servers):
            continue
        met = [
            (op, attempt)
            for op in history.operations
            for attempt in op.attempts
            if attempt.server not in (*fault.servers, None) and attempt.began < fault.lifted
            if attempt.ended > fault.began
        ]
        writes = [a.ended for op, a in met if op.is_write and a.succeeded and a.began > fault.began]
        waits = [a.ended for _, a in met if min(a.ended, fault.lifted) - max(a.began, fault.began) > HELD_SECONDS]
        yield min(fault.lifted, max([min(writes, default=fault.lifted), *waits])) - fault.began, fault


def health_answers(replay: Replay) -> Iterator[str]:
    for attempt in health_checks(replay.history):
        said = f"health on server {attempt.server}, asked at {attempt.began:.3f},"
        if attempt.status not in (200, 503):
            yield f"{said} ended with {attempt.status}"
        elif attempt.ended - attempt.began > HEALTH_SECONDS:
            yield f"{said} took {attempt.ended - attempt.began:.1f} s"
        elif attempt.status == 503 and not _may_be_unhealthy(replay.history, attempt):
            yield f"{said} was 503 while the database was there"
        elif attempt.status == 200 and _is_in_frozen_database(replay.history, attempt):
            yield f"{said} was 200 while the database was frozen"


def health_checks(history: History) -> list[Attempt]:
    """Those of servers whose web processes were neither killed nor frozen."""
    return [
        attempt
        for attempt in (op.attempts[0] for op in history.probes if op.kind == "health")
        if not any(
            attempt.server in fault.servers and fault.began <= attempt.ended and attempt.began <= fault.ended
            for fault in history.faults
        )
    ]


def _may_be_unhealthy(history: History, attempt: Attempt) -> bool:
    return may_fail(history, attempt.began, attempt.ended, company="of no company", server=attempt.server)


def _is_in_frozen_database(history: History, attempt: Attempt) -> bool:
    return any(
        fault.kind == "frozen database" and fault.began + HEALTH_SECONDS < attempt.began <= attempt.ended < fault.lifted
        for fault in history.faults
    )


def sweep_replaced(replay: Replay) -> Iterator[str]:
    for seconds, what in sweep_delays(replay):
        if seconds > STUCK_SWEEP_SECONDS:
            yield f"for {seconds:.1f} s no sweep came to {what}"


def sweep_delays(replay: Replay) -> Iterator[tuple[float, str]]:
    """As `stalls`, in the bystander company, but the clock runs on through faults that a sweep can get around."""
    excuses = [f for f in replay.history.faults if not f.lifted or f.kind in ("frozen database", "frozen backend")]
    for due, step, what in noticed(replay):
        if step.after["company_id"] == replay.history.bystander:
            yield replay.calm_seconds(due, step.now, excuses), what
