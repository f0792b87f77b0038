"""The NOTIFYs that tell waiters to look again. Waiters also look on a timer, so one that is lost costs only time."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

from reviews.db import sql

logger = logging.getLogger(__name__)

CHANNEL = "baton"
# A NOTIFY payload must stay under 8000 bytes.
TOPICS_PER_NOTIFICATION = 150
PAUSE_SECONDS = 0.05


def send_now(topics: Collection[str]) -> None:
    ordered = sorted(topics)
    for start in range(0, len(ordered), TOPICS_PER_NOTIFICATION):
        sql.execute("SELECT pg_notify(%s, %s)", [CHANNEL, " ".join(ordered[start : start + TOPICS_PER_NOTIFICATION])])


class Batcher:
    """Sends at once after a quiet spell, and otherwise gathers topics for a moment.

    Each NOTIFY wakes every session that listens to any channel, so a busy server should not send one for each write.
    """

    def __init__(self, send: Callable[[Collection[str]], None] = send_now) -> None:
        self._send = send
        self._due: set[str] = set()
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "notify")  # Python lets it finish before the process exits

    def add(self, topics: Collection[str]) -> None:
        with self._lock:
            if not self._due:
                self._thread.submit(self._flush)
            self._due.update(topics)

    def _flush(self) -> None:
        with self._lock:
            topics, self._due = self._due, set()
        for _ in range(2):  # the connection may have been lost while it was idle
            try:
                self._send(topics)
                break
            except Exception as error:
                logger.warning("Waiters could not be notified: %r", error)
        time.sleep(PAUSE_SECONDS)


_sender: Callable[[Collection[str]], None] = send_now


def batch_for_process() -> None:
    global _sender
    _sender = Batcher().add


def send(topics: Collection[str]) -> None:
    _sender(topics)
