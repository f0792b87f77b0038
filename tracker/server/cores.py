"""Keeps each web process on one core. Its threads take turns anyway, and a turn on another core finds a cold cache."""

import fcntl
import os
import sys
from contextlib import suppress

from django.conf import settings


class Seats:
    """Made before the processes are forked. A seat is a lock on one byte, so a process's death frees it."""

    def __init__(self, workers: int) -> None:
        self._cores: list[int] = []
        if sys.platform == "linux" and settings.BATON_PIN_WORKERS:
            cores = sorted(os.sched_getaffinity(0))
            # Only an even spread over all of them: else servers on one machine would crowd onto its first cores.
            if workers % len(cores) == 0:
                self._cores = cores * (workers // len(cores))
                self._file = os.memfd_create("baton-seats")

    def take(self) -> None:
        """For this thread and those that it starts. A process that gets no seat runs on any core."""
        if sys.platform == "linux":
            for seat, core in enumerate(self._cores):
                with suppress(OSError):
                    fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, seat)
                    os.sched_setaffinity(0, {core})
                    break
