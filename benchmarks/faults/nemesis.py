"""Inflicts faults, one at a time. It restarts what an init system would, and leaves the rest to Baton."""

import time
from collections.abc import Iterator
from random import Random

from tenacity import RetryError

from benchmarks.faults.databases import Direct, kill_together
from benchmarks.faults.history import Fault
from benchmarks.faults.servers import Server
from benchmarks.faults.waiting import wait_for
from tests.live import is_gone

SERVER_FAULTS = ("server", "supervisor", "web server", "web worker", "job worker", "every job worker", "everything")


class Nemesis:
    def __init__(self, database: Direct, servers: list[Server], random: Random) -> None:
        self.database, self.servers, self.random = database, servers, random

    def plan(self) -> Iterator[str]:
        """Round after round of the servers' and the topology's faults, each in a seeded order."""
        kinds = [*SERVER_FAULTS, *self.database.faults]
        while True:
            yield from self.random.sample(kinds, len(kinds))

    def inflict(self, kind: str) -> Fault:
        began, database_back = time.time(), None
        try:
            if kind == "everything" or kind in self.database.faults:
                self._take_database_away(kind)
                self.database.await_service()
                database_back = time.time()
            else:
                self._kill_processes(kind)
            if kind == "everything":
                for server in self.servers:
                    server.launch()
            wait_for(lambda: all(server.whole() for server in self.servers))
        except RetryError:
            return Fault(kind, began, time.time(), database_back, recovered=False)
        return Fault(kind, began, time.time(), database_back)

    def _kill_processes(self, kind: str) -> None:
        server = self.random.choice(self.servers)
        if kind in ("server", "supervisor"):
            server.kill_all(supervisor_only=kind == "supervisor")
            server.launch()
            return
        if kind == "every job worker":
            victims = [wait_for(each.whole)["job worker"][0] for each in self.servers]
        else:
            victims = [self.random.choice(wait_for(server.whole)[kind])]
        kill_together(victims)
        wait_for(lambda: all(map(is_gone, victims)))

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
