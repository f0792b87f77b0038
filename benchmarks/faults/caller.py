"""One client's HTTP: it retries on either server under one idempotency key, and writes down what it was told."""

import time
import uuid
import zlib
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from random import Random
from threading import Event
from typing import Any

import orjson

from benchmarks.faults.history import BROKEN, MARK, TIMED_OUT, Attempt, History, Operation
from benchmarks.faults.servers import Server

REPLY_SECONDS = 90
RETRY_SECONDS = 180
# The share of writes that are sent to both servers at once, and of those sent again after they have succeeded.
RACED = REPEATED = 0.03
# What the checker reads of a reply.
KEPT = ("id", "code", "details", "status", "lockEpoch", "checkoutRunId", "leaseExpiresAt", "updatedAt", "verdict")


class Abandoned(Exception):
    """The trial has ended without waiting for its clients."""


@dataclass(frozen=True)
class Login:
    principal: str
    token: str
    run: str | None = None


NOBODY = Login("", "")


class Caller:
    """Uses `http.client`, whose cost is small beside the servers' on the same cores."""

    def __init__(self, servers: list[Server], random: Random, told: History, abandon: Event) -> None:
        self.connections = [HTTPConnection("127.0.0.1", each.port, timeout=REPLY_SECONDS) for each in servers]
        self.servers, self.random, self.told, self.abandon = servers, random, told, abandon

    def call(
        self,
        kind: str,
        login: Login,
        route: str,
        body: Any = None,
        *,
        issue: str | None = None,
        headers: dict[str, str] | None = None,
        is_replayable: bool = True,
    ) -> tuple[int, Any]:
        """`route` is a method and a path. Returns the final status and reply."""
        method, path = route.split()
        is_write = method != "GET"
        content = orjson.dumps(body or {}) if is_write else None
        headers = headers or {"Authorization": f"Bearer {login.token}", "Idempotency-Key": str(uuid.uuid4())}
        request = (method, path, content, headers | {"Content-Type": "application/json"})

        attempts: list[Attempt] = []
        status, raw = self._insist(request, attempts, raced=is_write and self.random.random() < RACED)
        if is_write and status < 300 and self.random.random() < REPEATED:
            self._insist(request, attempts, raced=False)
        reply = orjson.loads(raw) if raw and 200 <= status < 500 else {}
        mark = MARK.search(content.decode()) if content else None
        self.told.operations.append(
            Operation(
                kind,
                login.principal,
                attempts,
                status,
                reply={key: reply[key] for key in KEPT if key in reply} if isinstance(reply, dict) else {},
                run=login.run,
                issue=issue,
                mark=mark[0] if mark else None,
                opening=(body or {}).get("openingId"),
                is_write=is_write,
                is_replayable=is_write and is_replayable,
            )
        )
        return status, reply

    def probe(self, kind: str, place: int, route: str, timeout: float, login: Login = NOBODY) -> str | None:
        """One try at one server, on a new connection. Returns the code of a refusal."""
        method, path = route.split()
        headers = {"Authorization": f"Bearer {login.token}", "Content-Type": "application/json"} if login.token else {}
        request, began = (method, path, None if method == "GET" else b"{}", headers), time.time()
        with closing(HTTPConnection("127.0.0.1", self.servers[place].port, timeout=timeout)) as connection:
            status, raw = _receive(connection) if _send(connection, request) else (BROKEN, b"")
        code = orjson.loads(raw).get("code") if 400 <= status < 500 else None
        attempts, reply = [_attempt(began, place, status, raw)], {"code": code} if code else {}
        self.told.probes.append(Operation(kind, login.principal, attempts, status, reply, login.run))
        return code

    def _insist(self, request: tuple, attempts: list[Attempt], raced: bool) -> tuple[int, bytes]:
        give_up = time.monotonic() + RETRY_SECONDS
        while not self.abandon.is_set():
            places = [place for place, server in enumerate(self.servers) if server.is_in_rotation]
            place = None if raced and len(places) > 1 else self.random.choice(places)
            chosen = self.connections if place is None else [self.connections[place]]
            began = time.time()
            sent = [(connection, _send(connection, request)) for connection in chosen]
            replies = [_receive(connection) if was_sent else (BROKEN, b"") for connection, was_sent in sent]
            attempts += [_attempt(began, place, status, raw) for status, raw in replies]
            if success := next((reply for reply in replies if 200 <= reply[0] < 300), None):
                return success
            in_doubt = [reply for reply in replies if reply[0] in (BROKEN, TIMED_OUT, 503)]
            if not in_doubt or time.monotonic() > give_up:
                return (in_doubt or replies)[0]
            raced = False
            time.sleep(self.random.uniform(0.05, 0.5))
        raise Abandoned

    def close(self) -> None:
        for connection in self.connections:
            connection.close()


def _attempt(began: float, place: int | None, status: int, raw: bytes) -> Attempt:
    return Attempt(began, time.time(), status, zlib.crc32(raw), place, raw.decode() if status == 503 else "")


def _send(connection: HTTPConnection, request: tuple) -> bool:
    try:
        connection.request(*request)
    except (OSError, HTTPException):
        connection.close()
        return False
    return True


def _receive(connection: HTTPConnection) -> tuple[int, bytes]:
    try:
        response = connection.getresponse()
        return response.status, response.read()
    except (OSError, HTTPException) as error:
        connection.close()
        return TIMED_OUT if isinstance(error, TimeoutError) else BROKEN, b""
