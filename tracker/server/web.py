"""The web server: granian, with processes forked from an application that is already loaded."""

import errno
import gc
import socket
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from reviews.core import notifications
from reviews.db.deadlines import set_for_process
from tracker.server import deadlines
from tracker.server.cores import Seats
from tracker.server.data import DataDirectory
from tracker.server.errors import OperatorError
from tracker.server.open_files import allow_open_files
from tracker.server.ports import is_listening
from tracker.server.supervisor import follow_parent

CONNECTIONS_PER_PROCESS = 10_000  # waiters count; callers past this wait to be accepted
DRAIN_SECONDS = 8
# By default the collector runs several times in each request, and finds its objects still in use.
COLLECT_AFTER_OBJECTS = 10_000


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def reachable_host(self) -> str:
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def url(self) -> str:
        host = self.reachable_host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def require_free(self) -> str:
        """The IP address to bind. granian would share a busy port with its owner, without a word."""
        try:
            candidates = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
            family, *_, target = min(candidates, key=lambda candidate: candidate[0])  # IPv4 first
            with socket.create_server(target[:2], family=family) as probe:
                return str(probe.getsockname()[0])
        except (OSError, UnicodeError) as error:
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                raise OperatorError(f"Port {self.port} is in use. Stop its owner, or choose another --port.") from None
            raise OperatorError(f"Cannot listen on {self.host} port {self.port}: {error}") from None

    def is_listening(self) -> bool:
        return is_listening(self.reachable_host, self.port)


def run(application: Any, *, ip: str, port: int, workers: int) -> None:
    metrics_directory = DataDirectory().metrics
    seats = Seats(workers)

    def load() -> Any:
        seats.take()
        follow_parent()
        notifications.batch_for_process()
        gc.set_threshold(COLLECT_AFTER_OBJECTS)
        metrics_directory.mkdir(mode=0o700, exist_ok=True)  # systemd clears shared memory when its user logs out
        return application

    set_for_process(deadlines.for_requests())
    allow_open_files(CONNECTIONS_PER_PROCESS + 200)
    Granian(
        "tracker.asgi:application",
        address=ip,
        port=port,
        interface=Interfaces.ASGI,
        workers=workers,
        websockets=False,
        # While granian waits to learn which version a caller speaks, it has no deadline.
        http=HTTPModes.auto if settings.BATON_HTTP2 else HTTPModes.http1,
        http1_settings=HTTP1Settings(header_read_timeout=1000 * settings.BATON_SILENCE_SECONDS),
        backlog=4096,
        backpressure=CONNECTIONS_PER_PROCESS,
        respawn_failed_workers=True,
        workers_kill_timeout=DRAIN_SECONDS,
        log_level=LogLevels.warning,
        log_dictconfig=settings.LOGGING,
    ).serve(target_loader=load, wrap_loader=False)
