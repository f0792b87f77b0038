"""Keeps one company's slow servers from filling a worker's slots.

The job queue's locks do not serve: they admit one job at a time, and forges' jobs already use theirs for order.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

FIRST_WAIT_SECONDS = 1.0
# Those who were turned away come back one by one, so that a backlog does not keep the worker busy with asking.
GAP_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 600


class ShareUsedUp(Exception):
    def __init__(self, wait: timedelta) -> None:
        super().__init__()
        self.wait = wait


class Shares:
    """How many calls each owner may have under way in this process."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._taken: Counter[UUID] = Counter()
        self._last_return: dict[UUID, float] = {}
        self._lock = threading.Lock()

    @contextmanager
    def take(self, owner: UUID) -> Iterator[None]:
        """Never waits: raises ShareUsedUp, which says when to come back."""
        with self._lock:
            if self._taken[owner] >= self.size:
                raise ShareUsedUp(self._next_return(owner))
            self._taken[owner] += 1
        try:
            yield
        finally:
            with self._lock:
                self._taken[owner] -= 1

    def _next_return(self, owner: UUID) -> timedelta:
        """The owners who wait share the pace."""
        now = time.monotonic()
        self._last_return = {each: at for each, at in self._last_return.items() if at > now}
        after_the_last = self._last_return.get(owner, 0) + GAP_SECONDS * len(self._last_return) - now
        seconds = min(max(FIRST_WAIT_SECONDS, after_the_last), LONGEST_WAIT_SECONDS)
        self._last_return[owner] = now + seconds
        return timedelta(seconds=seconds)
