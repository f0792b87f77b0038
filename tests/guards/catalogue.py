"""Each guard: the code that enforces it, what to put in its place, and the tests that must then fail."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Guard:
    file: str
    code: str
    instead: str
    # Every one of these must fail without the guard.
    fails: tuple[str, ...]
    # These must pass without it.
    passes: tuple[str, ...] = ()


GUARDS = {
    "fence": Guard("reviews/ownership.py", "and actor.run_id != holder.id", "and False", ()),
    "lease": Guard("reviews/liveness.py", "if not run.is_live(now):", "if False:", ()),
}
