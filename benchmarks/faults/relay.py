"""A TCP relay between the servers and the database, which can swallow connections as a broken proxy does.

It has a process of its own, since every statement passes through it.
"""

import socket
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.managers import BaseManager
from threading import Lock, Thread

# Baton asks this in every sweep.
SWEEP = b'FROM "reviews_recheck"'


@dataclass
class Link:
    client: socket.socket
    database: socket.socket
    has_swept: bool = False
    is_swallowed: bool = False

    def carry(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.has_swept = self.has_swept or (source is self.client and SWEEP in data)
                if not self.is_swallowed:
                    sink.sendall(data)
        if not self.is_swallowed:  # else not even the end gets through
            self.end()

    def end(self) -> None:
        for each in self.client, self.database:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


class Relay:
    """A connection is known by its client's port."""

    def __init__(self) -> None:
        self._links: dict[int, Link] = {}
        self._swallowed: list[Link] = []
        self._lock = Lock()

    def open(self, target: int) -> int:
        """A new port that leads to `target`. Both are on loopback."""
        listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        Thread(target=self._accept, args=[listener, target], daemon=True).start()
        return listener.getsockname()[1]

    def connections(self, only_sweeps: bool = False) -> list[int]:
        with self._lock:
            return [port for port, link in self._links.items() if link.has_swept or not only_sweeps]

    def swallow(self, ports: list[int]) -> int:
        """From now on nothing arrives in either direction, and neither end is told. Returns how many were open."""
        with self._lock:
            links = [self._links.pop(port) for port in ports if port in self._links]
            for link in links:
                link.is_swallowed = True
            self._swallowed += links
        return len(links)

    def end_swallowed(self) -> None:
        while self._swallowed:
            self._swallowed.pop().end()

    def _accept(self, listener: socket.socket, target: int) -> None:
        while True:
            client, (_, port) = listener.accept()
            Thread(target=self._serve, args=[client, port, target], daemon=True).start()

    def _serve(self, client: socket.socket, port: int, target: int) -> None:
        try:
            database = socket.create_connection(("127.0.0.1", target))
        except OSError:
            return client.close()
        for each in client, database:
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        link = Link(client, database)
        with self._lock:
            self._links[port] = link
        replies = Thread(target=link.carry, args=[database, client], daemon=True)
        replies.start()
        link.carry(client, database)
        replies.join()
        with self._lock:
            if self._links.get(port) is link:
                del self._links[port]
        client.close()
        return database.close()


class RelayProcess(BaseManager):
    """Once it is started, `.Relay()` gives a proxy for a relay in it."""


RelayProcess.register("Relay", Relay)
