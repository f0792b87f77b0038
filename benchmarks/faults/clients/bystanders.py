"""Those whom the others' trouble must not reach."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from benchmarks.faults.caller import Login
from benchmarks.faults.clients.agents import Absentee
from benchmarks.faults.clients.base import Client

LEASE = 15
# What the runner makes of that lease.
BEAT_SECONDS, BEAT_TIMEOUT = 2, 5
HEALTH_SECONDS, HEALTH_TIMEOUT = 0.5, 30


class Bystander(Client):
    """Each act is a healthy run, which does little but send heartbeats, and lasts longer than its lease."""

    def act(self) -> None:
        key = self.login
        if not (run := self.call("open run", "POST /api/agents/me/runs", {"leaseSeconds": LEASE}, is_replayable=False)):
            return self.think(0.5)
        self.login, ended = Login(key.principal, run["token"], run["id"]), Event()
        with ThreadPoolExecutor(1) as thread:
            beating = thread.submit(self.keep_lease, self.login, ended)
            try:
                self.work()
                self.call("finish run", f"POST /api/heartbeat-runs/{run['id']}/finish", {"status": "succeeded"})
            finally:
                ended.set()
            beating.result()
        self.login = key
        return None

    def work(self) -> None:
        issue = self.create(None)
        if issue and self.on(issue, "checkout", "POST /checkout", {"expectedStatuses": ["todo"]}):
            # Every write renews the lease too, so some of the pauses are longer than it.
            for pause in self.random.sample([1, 1, 2, 2 * LEASE], 4):
                self.stop.wait(pause)
                self.comment(issue)
            self.on(issue, "submit", "PATCH", {"status": "done", "comment": next(self.marks)})

    def keep_lease(self, login: Login, ended: Event) -> None:
        """As the runner does: one try on a new connection, and no key. A round-robin balancer picks the server."""
        route = f"POST /api/heartbeat-runs/{login.run}/heartbeat"
        turn = self.random.randrange(2)
        while self.caller.probe("heartbeat", turn % 2, route, BEAT_TIMEOUT, login) != "run_not_live":
            turn += 1
            if ended.wait(BEAT_SECONDS):
                return


class Canary(Absentee):
    """Has something fall due every second or so, so that a stuck sweep shows from its start."""

    short_leases = 1

    def rest(self) -> None:
        self.stop.wait(1)


class Monitor(Client):
    """Asks one server for its health."""

    def act(self) -> None:
        self.caller.probe("health", self.number % 2, "GET /api/health", HEALTH_TIMEOUT)
        self.stop.wait(HEALTH_SECONDS)
