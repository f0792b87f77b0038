"""Heartbeats, and how long they prove that the run is live."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from tracker.client.errors import ClientError, Refused
from tracker.client.http import Client, Json

MAX_INTERVAL = 2.0  # a cancel request reaches the process no sooner than the next heartbeat
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def now() -> float:
    """A clock that is never set, and that runs on while the machine sleeps, as the lease does."""
    return time.clock_gettime(_CLOCK)


class Lease:
    """Heartbeats go out on a thread of their own, so a request that hangs cannot delay stopping the command."""

    def __init__(self, client: Client, run_id: str, seconds: int) -> None:
        self.seconds = seconds
        self.proven_until = -math.inf
        self.refusal: Refused | None = None
        self.cancel_request_id: str | None = None
        self.cancel_deadline = math.inf
        self.lost_issue_ids: list[str] = []
        self._interval = min(seconds / 5, MAX_INTERVAL)
        self._client = replace(client, patience=0, timeout=min(max(seconds / 3, 2), 10))
        self._path = f"/heartbeat-runs/{run_id}/heartbeat"
        self._news: Json = {}
        self._turn = threading.Lock()
        self._wake = threading.Event()
        self._released = False

    def keep(self) -> None:
        threading.Thread(target=self._keep, daemon=True).start()

    def release(self) -> None:
        self._released = True
        self._wake.set()

    def announce(self, **news: object) -> None:
        """Send this with every heartbeat from now on. The next is tried at once."""
        self.mention(**news)
        self._wake.set()

    def mention(self, **news: object) -> None:
        """The same, with no heartbeat of its own."""
        self._news = self._news | news

    def beat(self) -> bool:
        """One heartbeat. True if the server gave a final answer, either way."""
        with self._turn, suppress(ClientError):
            sent = now()  # the server renews the lease later than this, never sooner
            try:
                # With no idempotency key: a replayed reply would prove nothing.
                run = self._client.request("POST", self._path, self._news, keyed=False)
            except Refused as refusal:
                self.refusal = refusal
                return True
            if (request := run["cancelRequest"]) and request["id"] != self.cancel_request_id:
                self.cancel_deadline = sent + _grace(request) - self._interval - 1
                self.cancel_request_id = request["id"]
            self.lost_issue_ids = run.get("lostIssueIds", [])
            self.proven_until = sent + self.seconds
            return True
        return False

    def _keep(self) -> None:
        while not self.refusal:
            self._wake.wait(self._interval)
            self._wake.clear()
            if self._released:
                return
            self.beat()


def _grace(request: Json) -> float:
    """Measured on the server's clock alone, which ours need not match."""
    return (
        datetime.fromisoformat(request["deadline"]) - datetime.fromisoformat(request["requestedAt"])
    ).total_seconds()
