"""Reads a history against the promises. It imports nothing from Baton, and restates each rule that it needs."""

from collections.abc import Callable, Iterator

from benchmarks.faults.checker import isolation, landing, locks, records, service, stages
from benchmarks.faults.checker.replay import Replay

CHECKS: dict[str, Callable[[Replay], Iterator[str]]] = {
    "One holder": locks.one_holder,
    "Only live runs write": locks.only_live_runs_write,
    "The fence": locks.fence,
    "No over-fencing": locks.no_over_fencing,
    "One decision per seat": stages.one_decision_per_seat,
    "No bypass": stages.no_bypass,
    "No silent stall": locks.no_silent_stall,
    "Nothing acknowledged is lost": records.nothing_lost,
    "Companies are sealed": records.sealed,
    "What was reviewed lands": landing.what_lands,
    "Bystanders keep their leases": isolation.leases_kept,
    "A held row fails fast": isolation.held_rows,
    "The twin serves": isolation.twin_serves,
    "Health answers": isolation.health_answers,
    "A stuck sweep is replaced": isolation.sweep_replaced,
    "The feed skips nothing": service.whole_feed,
    "No deadlock": service.no_deadlock,
    "No server error": service.no_server_error,
    "Servers recover": service.recovery,
}


def violations(replay: Replay) -> dict[str, list[str]]:
    """By check, for those that found any."""
    return {name: found for name, check in CHECKS.items() if (found := list(check(replay)))}
