"""Passes PostgreSQL's notifications on to waiters, and polls for as long as none can be heard."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import psycopg
from django.conf import settings
from procrastinate.contrib.django.utils import connector_params

from reviews.core.notifications import CHANNEL
from tracker.server.errors import first_line
from tracker.server.waiting import EVERYONE

logger = logging.getLogger(__name__)

POLL_SECONDS = 1.0
PROBE_SECONDS = 5.0


class Deaf(Exception):
    """The connection works, but notifications do not reach it."""


def direct_connection() -> dict[str, Any]:
    """libpq parameters for a session of one's own, past any pooler."""
    return settings.BATON_DIRECT_DATABASE or connector_params()


async def is_pooled(connection: psycopg.AsyncConnection[Any]) -> bool:
    """Whether LISTEN would land on somebody else's session. A pooler makes up the process id that it reports."""
    if settings.BATON_DIRECT_DATABASE:
        return False
    cursor = await connection.execute("SELECT pg_backend_pid()")
    return await cursor.fetchone() != (connection.info.backend_pid,)


async def listen(hint: Callable[[str], None]) -> None:
    """Calls `hint` with each topic that is notified. Runs until cancelled."""
    parameters: dict[str, Any] = {**direct_connection(), "application_name": "baton-listener"}
    complaint = None
    while True:
        try:
            async with await psycopg.AsyncConnection.connect(**parameters, autocommit=True) as connection:
                async with asyncio.timeout(PROBE_SECONDS):
                    await _subscribe(connection)
                complaint = None
                hint(EVERYONE)  # whatever was notified before now was missed
                await _relay(connection, hint)
        except (psycopg.Error, TimeoutError, Deaf) as error:
            if complaint is None:
                complaint = first_line(error) or "no answer"
                logger.warning("Waiters are polled, because notifications cannot be heard: %s", complaint)
        await asyncio.sleep(POLL_SECONDS)
        hint(EVERYONE)


async def _subscribe(connection: psycopg.AsyncConnection[Any]) -> None:
    """Listens, and proves it: a notification sent the way that writers send theirs must arrive."""
    if await is_pooled(connection):
        raise Deaf("the database is behind a pooler. Set BATON_DIRECT_DATABASE_URL.")
    await connection.execute(f"LISTEN {CHANNEL}")
    if settings.BATON_DIRECT_DATABASE:
        async with await psycopg.AsyncConnection.connect(**connector_params(), autocommit=True) as writer:
            await writer.execute(f"NOTIFY {CHANNEL}")
        if not [_ async for _ in connection.notifies(timeout=POLL_SECONDS, stop_after=1)]:
            raise Deaf("BATON_DIRECT_DATABASE_URL does not lead straight to the database of DATABASE_URL.")


async def _relay(connection: psycopg.AsyncConnection[Any], notify: Callable[[str], None]) -> None:
    while True:
        async for notification in connection.notifies(timeout=PROBE_SECONDS):
            for topic in notification.payload.split():
                notify(topic)
        async with asyncio.timeout(PROBE_SECONDS):  # silence may be a dead network
            await connection.execute("SELECT 1")
