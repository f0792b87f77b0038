"""What a trial prints."""

from collections import Counter
from collections.abc import Iterable, Mapping

from benchmarks.faults.checker import CHECKS, isolation
from benchmarks.faults.checker.locks import stalls
from benchmarks.faults.checker.replay import Replay
from benchmarks.faults.history import BROKEN

EXAMPLES = 3


def figures(replay: Replay) -> dict[str, object]:
    history = replay.history
    operations, faults = history.operations, history.faults
    statuses = Counter(attempt.status for op in operations for attempt in op.attempts)
    kinds = ", ".join(f"{kind} {count}" for kind, count in sorted(Counter(fault.kind for fault in faults).items()))
    recoveries = [fault.ended - (fault.database_back or fault.lifted or fault.began) for fault in faults]
    # A write that committed although its client was told 503, or nothing.
    in_doubt = sum(
        replay.marked[op.mark][0].commit.wrote < next(a.began for a in op.attempts if a.succeeded)
        for op in operations
        if op.acknowledged and op.is_replayable and op.mark in replay.marked
    )
    return {
        "operations": len(operations),
        "writes acknowledged": sum(op.is_write and op.acknowledged for op in operations),
        "writes refused": sum(op.is_write and op.refused for op in operations),
        "reads": sum(not op.is_write for op in operations),
        "faults": f"{len(faults)} ({kinds})",
        "attempts answered 503": statuses[503],
        "attempts with a broken connection": statuses[BROKEN],
        "replies lost after the commit": in_doubt,
        "longest recovery": _longest(recoveries),
        "longest unnoticed lapse or deadline": _longest(seconds for seconds, _ in stalls(replay)),
        "the same, counting hangs": _longest(seconds for seconds, _ in isolation.sweep_delays(replay)),
        "slowest health check": _longest(each.ended - each.began for each in isolation.health_checks(history)),
        "slowest answer while a row was held": _longest(seconds for seconds, _ in isolation.held_waits(history)),
        "longest pause of a twin": _longest(seconds for seconds, _ in isolation.twin_pauses(history)),
        "bystander's leases lost, in outages too": len(isolation.lost_leases(replay)),
    }


def _longest(seconds: Iterable[float]) -> str:
    return f"{max(seconds, default=0):.1f} s"


def print_table(title: str, rows: Mapping[str, object]) -> None:
    print(f"\n{title}")
    for name, value in rows.items():
        print(f"  {name:<42}{value}")


def print_violations(found: Mapping[str, list[str]]) -> None:
    print_table("Violations", {name: len(found.get(name, [])) for name in CHECKS})
    for name, examples in found.items():
        for example in examples[:EXAMPLES]:
            print(f"\n{name}: {example}")
