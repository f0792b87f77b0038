"""Inflicts faults, one at a time. It restarts what an init system would, and leaves the rest to Baton."""

import time
from collections.abc import Iterator, Sequence
from itertools import count
from random import Random

from tenacity import RetryError

from benchmarks.faults.companies import Company
from benchmarks.faults.databases import Direct, kill_together
from benchmarks.faults.hangs import HANGS, Hangs
from benchmarks.faults.history import Fault
from benchmarks.faults.servers import Server
from benchmarks.faults.waiting import wait_for
from tests.live import is_gone

SERVER_FAULTS = ("server", "supervisor", "web server", "web worker", "job worker", "every job worker", "everything")
# Seconds that a hang lasts, round by round: well over Baton's limits, under them, and near them.
LENGTHS = ((23, 25), (0.3, 1.5), (2, 12))

# A kind of fault, and how long it lasts if it is a hang.
Plan = Iterator[tuple[str, float]]


def kills(database: type[Direct]) -> tuple[str, ...]:
    return (*SERVER_FAULTS, *database.faults)


def rounds(kinds: Sequence[str], random: Random, lasting: float | None = None) -> Plan:
    """Round after round of them all, each in a seeded order."""
    for number in count():
        for kind in random.sample(kinds, len(kinds)):
            yield kind, (lasting or random.uniform(*LENGTHS[number % len(LENGTHS)])) if kind in HANGS else 0


class Nemesis:
    def __init__(self, database: Direct, servers: list[Server], companies: list[Company], random: Random) -> None:
        self.database, self.servers, self.random = database, servers, random
        self.hangs = Hangs(database, servers, companies, random)

    def inflict(self, kind: str, seconds: float) -> Fault:
        began, facts = time.time(), {}
        try:
            if kind in HANGS:
                with self.hangs.inflict(kind) as facts:
                    time.sleep(seconds)
                    facts["lifted"] = time.time()
                takes_database = facts.pop("takes_database", False)
            elif takes_database := kind == "everything" or kind in self.database.faults:
                self._take_database_away(kind)
            else:
                facts["servers"] = self._kill_processes(kind)
            if takes_database:
                self.database.await_service()
                facts["database_back"] = time.time()
            if kind == "everything":
                facts["servers"] = (0, 1)
                for server in self.servers:
                    server.launch()
            wait_for(lambda: all(server.whole() for server in self.servers))
        except RetryError:
            return Fault(kind, began, time.time(), recovered=False, **facts)
        return Fault(kind, began, time.time(), **facts)

    def _kill_processes(self, kind: str) -> tuple[int, ...]:
        """Returns the servers that lose a web process."""
        server = self.random.choice(self.servers)
        if kind in ("server", "supervisor"):
            server.kill_all(supervisor_only=kind == "supervisor")
            server.launch()
        else:
            if kind == "every job worker":
                victims = [wait_for(each.whole)["job worker"][0] for each in self.servers]
            else:
                victims = [self.random.choice(wait_for(server.whole)[kind])]
            kill_together(victims)
            wait_for(lambda: all(map(is_gone, victims)))
        return () if kind.endswith("job worker") else (self.servers.index(server),)

    def _take_database_away(self, kind: str) -> None:
        database = self.database
        if kind == "backend":
            database.kill_backend(self.random)
        elif kind == "failover":
            database.fail_over()
        elif kind == "pgbouncer":
            database.kill_pooler()
            database.start_pooler()
        else:
            database.primary.kill(postmaster_only=kind == "postmaster")
            if kind == "everything":
                for server in self.servers:
                    server.kill_all()
            time.sleep(self.random.uniform(0, 2))
            database.primary.start()
