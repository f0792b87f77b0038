"""Telling when a group of workers has nothing to do, now or after a back-off."""

import threading
from concurrent.futures import Future

from tracker.client.http import Client, Json
from tracker.runner.lease import now


class Idleness:
    """First no run is at work and no issue is due to come back. Then every worker asks for work, and gets none."""

    def __init__(self, client: Client, workers: int) -> None:
        self._client, self._workers = client, workers
        self._jobs: list[Future[None]] = []
        self._agent_ids: set[str | None] = {None}  # nobody is named while an issue is being looked at again
        self._quiet_since: float | None = None
        self._last_asked: dict[int, float] = {}
        self._is_reached = False
        self._turn = threading.Lock()

    @property
    def wait_seconds(self) -> float:
        return 0.5 if self._quiet_since is None else 0.05

    def wait_for(self, job: Future[None]) -> None:
        with self._turn:
            self._jobs = [*(each for each in self._jobs if not each.done()), job]
            self._quiet_since = None

    def is_reached(self, worker: object, me: Json, asked_at: float) -> bool:
        """The worker, which acts as `me`, has asked for work and got none."""
        with self._turn:
            self._agent_ids.add(me["id"])
            self._last_asked[id(worker)] = asked_at
            if len(self._last_asked) == self._workers and all(job.done() for job in self._jobs):
                if self._quiet_since is not None:
                    self._is_reached |= min(self._last_asked.values()) >= self._quiet_since
                elif not self._expects_work(me["companies"][0]["id"]):
                    self._quiet_since = now()
            return self._is_reached

    def _expects_work(self, company_id: str) -> bool:
        """A run of one of these agents may be another runner's, or a dead one's whose lease has yet to lapse."""
        issues = self._client.get(f"/companies/{company_id}/issues", waitingFor="back_off,run", limit=1000)
        return any(each["waitingFor"] and each["waitingFor"]["agentId"] in self._agent_ids for each in issues)
