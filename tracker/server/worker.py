"""The job process. When it loses the database it ends at once: its successor retries what was cut off."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

import psycopg
from django.conf import settings
from django.db import OperationalError, connection
from procrastinate import PsycopgConnector
from procrastinate.contrib.django import DjangoApp, app
from procrastinate.exceptions import ConnectorException

from reviews.core.outbox import DELIVERIES
from tracker.server import chores
from tracker.server.errors import first_line
from tracker.server.listener import direct_connection, is_pooled

logger = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 0.5


class CrashingConnector(PsycopgConnector):
    """A job whose start or end was not recorded stays `doing` for as long as its worker lives. So it must not."""

    async def execute_query_async(self, *args: Any, **kwargs: Any) -> None:
        await _or_crash(super().execute_query_async(*args, **kwargs))

    async def execute_query_one_async(self, *args: Any, **kwargs: Any) -> Any:
        return await _or_crash(super().execute_query_one_async(*args, **kwargs))

    async def listen_notify(self, *args: Any, **kwargs: Any) -> None:
        await _or_crash(super().listen_notify(*args, **kwargs))


async def _or_crash(query: Awaitable[T]) -> T:
    try:
        return await query
    except ConnectorException as error:
        _crash(error.__cause__ or error)


def _crash(error: BaseException) -> NoReturn:
    logger.warning("The worker lost the database: %s", first_line(error))
    os._exit(1)


def run() -> None:
    _await_database()
    chores.start()
    try:
        asyncio.run(_work())
    except psycopg.OperationalError as error:
        _crash(error)


def _await_database() -> None:
    while True:
        with suppress(OperationalError):
            connection.ensure_connection()
            return connection.close()
        time.sleep(POLL_SECONDS)


async def _work() -> None:
    parameters = direct_connection()
    async with await psycopg.AsyncConnection.connect(**parameters, autocommit=True) as probe:
        can_listen = not await is_pooled(probe)
    # A second app only fetches jobs. The tasks stay with Django's, so a job that defers does so in its transaction.
    fetcher = DjangoApp(connector=CrashingConnector(kwargs=parameters, min_size=1, max_size=3, timeout=10))
    fetcher.tasks, fetcher.periodic_registry = app.tasks, app.periodic_registry
    # Deliveries wait on other people's servers, so they get slots of their own.
    lanes = [
        ({DELIVERIES}, settings.BATON_DELIVERY_CONCURRENCY),
        ({task.queue for task in app.tasks.values()} - {DELIVERIES}, settings.BATON_JOB_CONCURRENCY),
    ]
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(sum(slots for _, slots in lanes) + 2, "job"))
    stop = asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    async with fetcher.open_async():
        workers = [asyncio.create_task(_lane(fetcher, queues, slots, can_listen)) for queues, slots in lanes]
        for worker in workers:
            worker.add_done_callback(lambda _: stop.set())
        await stop.wait()
        for worker in workers:
            worker.cancel()  # procrastinate then finishes the jobs that it has started
        for worker in workers:
            with suppress(asyncio.CancelledError):
                await worker


async def _lane(fetcher: DjangoApp, queues: set[str], slots: int, can_listen: bool) -> None:
    await fetcher.run_worker_async(
        queues=sorted(queues),
        concurrency=slots,
        listen_notify=can_listen,
        fetch_job_polling_interval=POLL_SECONDS,
        update_heartbeat_interval=chores.HEARTBEAT_SECONDS,
        delete_jobs="successful",
        install_signal_handlers=False,
    )
