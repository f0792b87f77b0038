"""A guard: the code that enforces it, what to put in its place, and the tests that must then fail."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Guard:
    file: str
    code: str
    instead: str
    # Every test that these select must fail without the guard.
    fails: tuple[str, ...]
    # These must still pass.
    passes: tuple[str, ...] = ()


def guard(file, code, instead, *fails, passes=()):
    return Guard(file, code, instead, fails, passes)
