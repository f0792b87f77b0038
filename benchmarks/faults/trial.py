"""One trial: start everything, let the clients and the faults run, let things settle, and gather the history."""

import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from threading import Event, Thread

from tenacity import RetryError

from benchmarks.faults import witness
from benchmarks.faults.caller import Caller
from benchmarks.faults.clients.agents import Absentee, Author, Reviewer, StandIn
from benchmarks.faults.clients.base import Client
from benchmarks.faults.clients.bystanders import Bystander, Canary, Monitor
from benchmarks.faults.clients.landers import Lander
from benchmarks.faults.clients.others import Admin, Chat, Follower, Member, Stranger
from benchmarks.faults.companies import AGENTS, BYSTANDERS, PEOPLE, Company, Subscriber, found_company
from benchmarks.faults.databases import TOPOLOGIES, Direct
from benchmarks.faults.forge import Forge
from benchmarks.faults.history import ANNOUNCED, Fault, History
from benchmarks.faults.nemesis import Nemesis, Plan
from benchmarks.faults.servers import Server
from benchmarks.faults.waiting import wait_for

COMPANIES = {"busy": AGENTS | PEOPLE, "quiet": AGENTS | PEOPLE, "bystander": BYSTANDERS}
# A kind of client, the role whose logins they share, and how many each company has.
CAST = [
    (Author, "author", 8, 1, 0),
    (Reviewer, "reviewer", 12, 3, 0),
    (StandIn, "manager", 1, 0, 0),
    (StandIn, "expert", 1, 0, 0),
    (Absentee, "absentee", 1, 0, 0),
    (Member, "member", 2, 0, 0),
    (Admin, "admin", 1, 1, 0),
    (Chat, "member", 2, 0, 0),
    (Lander, "admin", 3, 0, 0),
    (Stranger, "admin", 0, 1, 0),
    (Follower, "member", 1, 1, 1),
    (Bystander, "worker", 0, 0, 4),
    (Canary, "absentee", 0, 0, 1),
    (Monitor, "member", 0, 0, 2),
]
BOARD_SIZES = (6, 1)

_UNSETTLED = """
    SELECT EXISTS (SELECT FROM reviews_checkoutlock WHERE run_id IS NOT NULL)
        OR EXISTS (SELECT FROM reviews_issue WHERE status = 'in_review' AND pinned_user_id IS NULL)
        OR EXISTS (SELECT FROM reviews_incomingdelivery WHERE processed_at IS NULL)
        OR EXISTS (SELECT FROM reviews_run WHERE status = 'running')
"""


class Trial:
    def __init__(
        self, database: Direct, servers: list[Server], subscriber: Subscriber, forge: Forge, seed: int
    ) -> None:
        self.forge = forge
        self.database, self.servers, self.subscriber, self.seed = database, servers, subscriber, seed
        self._told = History()
        self.operations = self._told.operations
        self.faults: list[Fault] = []
        self._due: dict[str, str] = {}
        self._has_settled = False
        self.stop, self.abandon = Event(), Event()
        with database.connect() as connection:
            witness.install(connection)
        installer = next(server for server in servers if (server.data / "credentials.json").exists())
        with installer.client() as root:
            self.companies = [found_company(root, *each, subscriber.url, forge) for each in COMPANIES.items()]
        busy, quiet, self.bystander = self.companies
        self.nemesis = Nemesis(database, servers, [busy, quiet], Random(f"{seed} victims"))
        self.clients: list[Client] = []
        for kind, role, *counts in CAST:
            for home, abroad, count in zip(self.companies, (quiet, busy, busy), counts, strict=True):
                for number in range(count):
                    self._hire(kind, role, number, home, abroad)
        for admin, size in zip(self._all(Admin), BOARD_SIZES, strict=True):
            admin.stock(size)
        self._threads = ThreadPoolExecutor(len(self.clients), "client")
        self._living: list[Future[None]] = [self._threads.submit(client.live) for client in self.clients]

    def _hire(self, kind: type[Client], role: str, number: int, home: Company, abroad: Company) -> None:
        place, logins = len(self.clients), home.logins[role]
        caller = Caller(self.servers, Random(f"{self.seed} {place}"), self._told, self.abandon)
        self.clients.append(kind(place, caller, logins[number % len(logins)], home, abroad, self.stop))

    def _all(self, kind: type[Client]) -> list:
        return [client for client in self.clients if isinstance(client, kind)]

    def run(self, plan: Plan, operations: int, faults: int, seconds: float, show: Callable[[float], None]) -> None:
        """Spread the faults over the operations, or over the seconds if those run out first."""
        began = time.monotonic()
        while all(fault.recovered for fault in self.faults):
            done = max(len(self.operations) / operations, (time.monotonic() - began) / seconds)
            show(min(done, 1))
            self.require_clients()
            if len(self.faults) < min(faults, int(done * (faults + 1))):
                kind, lasting = next(plan)
                self.faults.append(self.nemesis.inflict(kind, lasting))
                time.sleep(lasting / 5)  # so that two hangs are not one longer one to a client
            elif done >= 1:
                return
            time.sleep(0.25)

    def require_clients(self) -> None:
        """A client that has crashed must not pass for one that saw nothing wrong."""
        for living in self._living:
            if living.done():
                living.result()

    def settle(self) -> None:
        """With every agent paused, the job workers alone must free each lock and hand each review to a person."""
        self.stop.set()
        for living in self._living:
            living.result()
        for admin in self._all(Admin):
            admin.pause_everyone()
        with self.database.connect() as connection:
            with suppress(RetryError):  # the checker names what is left
                wait_for(lambda: not connection.execute(_UNSETTLED).fetchone()[0])
                self._has_settled = True
            # The job workers go on writing, so only the events up to here can be asked of those who listen.
            self._due = dict(connection.execute("SELECT public_id::text, action FROM reviews_event").fetchall())
        owed = {id for id, action in self._due.items() if action == ANNOUNCED}
        with suppress(RetryError):
            wait_for(lambda: owed <= self.subscriber.heard)
        for follower in self._all(Follower):
            while follower.follow():
                pass

    def history(self) -> History:
        # First, so that the snapshot holds all that they were told.
        operations, probes, announced = list(self.operations), list(self._told.probes), set(self.subscriber.heard)
        began = time.time()
        stored = self._stored()
        return replace(
            stored,
            operations=operations,
            probes=probes,
            bystander=self.bystander.id,
            faults=self.faults,
            principals={id: row for company in self.companies for id, row in company.principals.items()},
            followed={company.id: company.followed for company in self.companies},
            announced=announced,
            late={id for feed in stored.feeds.values() for id in feed} - self._due.keys(),
            forge_log=list(self.forge.log),
            complete_until=began,
            database_log=self.database.log,
            exceptions=[entry for server in self.servers for entry in server.exceptions()],
        )

    def _stored(self) -> History:
        """A push whose webhook was lost can be found after all had settled. Its new stage is given time too."""
        with self.database.connect() as connection:
            if self._has_settled:
                with suppress(RetryError):
                    return wait_for(lambda: witness.read(connection, unless=_UNSETTLED))
            return witness.read(connection)

    def close(self) -> None:
        self.stop.set()
        self.abandon.set()
        self._threads.shutdown()
        for client in self.clients:
            client.caller.close()


@contextmanager
def started(topology: str, sources: Path, seed: int) -> Iterator[Trial]:
    """A trial whose clients are at work. Everything that it started is gone afterwards."""
    with ExitStack() as stack:
        database = stack.enter_context(closing(TOPOLOGIES[topology]()))
        database.start()
        database.await_service()
        subscriber, forge = Subscriber(), Forge(Random(f"{seed} forge"))
        for listener in subscriber, forge:
            stack.enter_context(listener)
            Thread(target=listener.serve_forever, daemon=True).start()
            stack.callback(listener.shutdown)
        env = database.environment | {"BATON_SECRET_KEY": secrets.token_urlsafe(50)}
        servers = [stack.enter_context(closing(Server(sources, env))) for _ in range(2)]
        for server in servers:
            server.launch()
        wait_for(lambda: all(server.is_healthy() for server in servers))
        yield stack.enter_context(closing(Trial(database, servers, subscriber, forge, seed)))
