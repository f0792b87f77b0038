"""Pausing a worker that cannot work, so that it does not use up the attempts of one issue after another."""

import threading

from tracker.runner.lease import now

LONGEST_PAUSE_SECONDS = 300


class Pacing:
    """Each method that notes trouble returns the seconds of the pause that it begins, or 0."""

    def __init__(self, backoff_seconds: int) -> None:
        self._backoff = backoff_seconds
        self._until = 0.0
        self._pauses = 0
        self._last_failed: str | None = None
        self._is_spreading = False
        self._turn = threading.Lock()

    @property
    def seconds_left(self) -> float:
        return max(self._until - now(), 0)

    def note_outage(self) -> int:
        return self._pause(max(self._backoff, 1))

    def note_failure(self, issue_id: str) -> int:
        """Failing at one issue may be that issue's fault, and its own back-off sees to that."""
        self._is_spreading |= self._last_failed not in (None, issue_id)
        self._last_failed = issue_id
        return self._pause(self._backoff) if self._is_spreading else 0

    def note_progress(self) -> None:
        self._until, self._pauses, self._last_failed, self._is_spreading = 0, 0, None, False

    def _pause(self, first: int) -> int:
        with self._turn:
            if self.seconds_left:  # commands that ran side by side met the same trouble
                return 0
            seconds = min(first << min(self._pauses, 16), LONGEST_PAUSE_SECONDS)
            self._until, self._pauses = now() + seconds, self._pauses + 1
            return seconds
