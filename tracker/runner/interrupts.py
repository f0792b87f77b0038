"""Ctrl-C and its kin, as a flag that every loop polls."""

import signal
import time
from types import FrameType

from tracker.runner.processes import POLL_SECONDS


class Interrupts:
    def __init__(self) -> None:
        self.received: list[int] = []

    def listen(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._note)

    def stop(self) -> None:
        """As if SIGTERM had come."""
        self.received = self.received or [signal.SIGTERM]

    def __bool__(self) -> bool:
        return bool(self.received)

    @property
    def insistent(self) -> bool:
        """A second Ctrl-C does not wait for the command to tidy up."""
        return len(self.received) > 1

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self and time.monotonic() < end:
            time.sleep(POLL_SECONDS)

    def _note(self, number: int, _frame: FrameType | None) -> None:
        self.received.append(number)
