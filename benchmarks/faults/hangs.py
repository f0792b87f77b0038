"""Faults that kill nothing: frozen processes, swallowed connections and held rows. Each lasts for a given time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from random import Random

import psutil

from benchmarks.faults.companies import Company
from benchmarks.faults.databases import Direct
from benchmarks.faults.history import Row
from benchmarks.faults.servers import Server
from benchmarks.faults.waiting import wait_for

FREEZES = (
    "frozen server",
    "frozen web worker",
    "frozen job worker",
    "frozen sweeps",
    "frozen database",
    "frozen backend",
)
CUTS = ("cut connection", "cut sweeps", "cut everything")
# The rows that the clients of one company are busiest with.
HOLDS = {
    "held issue": ("reviews_issue", "id = ANY(%(board)s::uuid[]) ORDER BY updated_at DESC"),
    "held run": ("reviews_run", "id = ANY(%(runs)s::uuid[]) AND status = 'running' ORDER BY lease_expires_at DESC"),
    "held agent": ("reviews_agent", "id = %(agent)s"),
    "held company": ("reviews_company", "id = %(company)s"),
}
HANGS = (*FREEZES, *CUTS, *HOLDS)


class Hangs:
    """Each of its faults is a context manager, which yields what the checker must know: fields of a `Fault`."""

    def __init__(self, database: Direct, servers: list[Server], companies: list[Company], random: Random) -> None:
        self.database, self.servers, self.companies, self.random = database, servers, companies, random

    def inflict(self, kind: str) -> AbstractContextManager[Row]:
        return (self._freeze if kind in FREEZES else self._cut if kind in CUTS else self._hold)(kind)

    @contextmanager
    def _freeze(self, kind: str) -> Iterator[Row]:
        place = self.random.randrange(len(self.servers))
        server = self.servers[place]
        if kind == "frozen database":
            with frozen(self.database.primary.process, with_family=True):
                yield {"takes_database": True}
        elif kind == "frozen backend":
            # No limit can end it, and it may hold any lock, even that of the write-ahead log.
            with frozen(self.random.choice(wait_for(self.database.backends_at_work))):
                yield {"takes_database": True}
        elif kind == "frozen server":
            with server.out_of_rotation(), frozen(psutil.Process(server.process.pid), with_family=True):
                yield {"servers": (place,)}
        elif kind == "frozen sweeps":
            first, second = (wait_for(each.whole)["job worker"][0] for each in self.servers)
            with frozen(first), frozen(second):
                yield {}
        else:
            with frozen(self.random.choice(wait_for(server.whole)[kind.removeprefix("frozen ")])):
                yield {"servers": (place,) if kind == "frozen web worker" else ()}

    @contextmanager
    def _cut(self, kind: str) -> Iterator[Row]:
        relay = self.database.relay
        try:
            if kind == "cut sweeps":
                relay.swallow([port for ports in wait_for(self._sweeps) for port in ports])
            elif kind == "cut everything":
                relay.swallow(relay.connections())
            else:
                role = self.random.choice(["web worker", "web worker", "job worker"])
                server = self.random.choice(self.servers)
                wait_for(lambda: (ports := self._ports(server, role)) and relay.swallow([self.random.choice(ports)]))
            yield {"takes_database": kind == "cut everything"}
        finally:
            relay.end_swallowed()

    def _sweeps(self) -> list[list[int]] | None:
        """Those of both servers, or the twin's sweep would hide that one is stuck."""
        found = [self._ports(server, "job worker", only_sweeps=True) for server in self.servers]
        return found if all(found) else None

    def _ports(self, server: Server, role: str, only_sweeps: bool = False) -> list[int]:
        with suppress(psutil.NoSuchProcess):
            own = {each.laddr.port for process in server.roles()[role] for each in process.net_connections("tcp4")}
            return sorted(own.intersection(self.database.relay.connections(only_sweeps)))
        return []

    @contextmanager
    def _hold(self, kind: str) -> Iterator[Row]:
        company = self.random.choice(self.companies)
        agent = self.random.choice(company.logins["author"] + company.logins["reviewer"]).principal
        table, choice = HOLDS[kind]
        # One row and no more, so that it cannot be part of a deadlock.
        query = f"SELECT 1 FROM {table} WHERE id = (SELECT id FROM {table} WHERE {choice} LIMIT 1) FOR UPDATE"

        def is_held() -> bool:
            board = [issue["id"] for issue in company.board]
            names = {"company": company.id, "agent": agent, "board": board, "runs": company.runs}
            return bool(outsider.execute(query, names).fetchone())

        with self.database.connect() as outsider, outsider.transaction():
            outsider.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            wait_for(is_held)
            yield {"company": company.id}


@contextmanager
def frozen(process: psutil.Process, *, with_family: bool = False) -> Iterator[None]:
    stopped = [process]
    try:
        with suppress(psutil.NoSuchProcess):
            process.suspend()  # first, so that it starts no other
            stopped += process.children(recursive=True) if with_family else []
        for each in stopped[1:]:
            with suppress(psutil.NoSuchProcess):
                each.suspend()
        yield
    finally:
        for each in reversed(stopped):
            with suppress(psutil.NoSuchProcess):  # Baton may have replaced it
                each.resume()
