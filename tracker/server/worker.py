"""The job process. When it loses the database it ends at once: its successor retries what was cut off."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Awaitable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

import psycopg
from django.db import OperationalError, connection
from procrastinate import PsycopgConnector, RetryStrategy
from procrastinate.contrib.django import DjangoApp, app
from procrastinate.exceptions import ConnectorException
from procrastinate.worker import Worker

from reviews.db.deadlines import set_for_process
from tracker.server import chores, deadlines, lanes
from tracker.server.errors import first_line
from tracker.server.listener import direct_connection, is_pooled
from tracker.server.open_files import allow_open_files

logger = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 0.5
ANSWER_SECONDS = 10
# For a job with no retries of its own, when it meets a stuck row or a lost connection.
AFTER_A_DEADLINE = RetryStrategy(max_attempts=5, linear_wait=2, retry_exceptions=[OperationalError])


class CrashingConnector(PsycopgConnector):
    """A job whose start or end was not recorded stays `doing` for as long as its worker lives. So it must not."""

    async def execute_query_async(self, *args: Any, **kwargs: Any) -> None:
        await _in_time(super().execute_query_async(*args, **kwargs))

    async def execute_query_one_async(self, *args: Any, **kwargs: Any) -> Any:
        return await _in_time(super().execute_query_one_async(*args, **kwargs))

    async def execute_query_all_async(self, *args: Any, **kwargs: Any) -> Any:
        return await _in_time(super().execute_query_all_async(*args, **kwargs))

    async def listen_notify(self, *args: Any, **kwargs: Any) -> None:
        await _or_crash(super().listen_notify(*args, **kwargs))


async def _in_time(query: Awaitable[T]) -> T:
    # Not asyncio.timeout: psycopg would go on waiting, for its request to cancel.
    silence = TimeoutError(f"no answer within {ANSWER_SECONDS} s")
    alarm = asyncio.get_running_loop().call_later(ANSWER_SECONDS, _crash, silence)
    try:
        return await _or_crash(query)
    finally:
        alarm.cancel()


async def _or_crash(query: Awaitable[T]) -> T:
    try:
        return await query
    except ConnectorException as error:
        _crash(error.__cause__ or error)


def _crash(error: BaseException) -> NoReturn:
    logger.warning("The worker lost the database: %s", first_line(error))
    os._exit(1)


def run() -> None:
    set_for_process(deadlines.for_jobs())
    allow_open_files(sys.maxsize)  # each call to a silent server holds one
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
        can_listen = not await _in_time(is_pooled(probe))
    # A second app only fetches jobs. The tasks stay with Django's, so a job that defers does so in its transaction.
    fetcher = DjangoApp(connector=CrashingConnector(kwargs=parameters, min_size=1, max_size=3, timeout=10))
    fetcher.tasks, fetcher.periodic_registry = app.tasks, app.periodic_registry
    for job in app.tasks.values():
        job.retry_strategy = job.retry_strategy or AFTER_A_DEADLINE
    layout = lanes.layout()
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(sum(slots for _, slots in layout) + 2, "job"))
    stop = asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    async with fetcher.open_async():
        workers = [_worker(fetcher, queues, slots, can_listen) for queues, slots in layout]
        running = [asyncio.create_task(lanes.on_own_thread(worker.run())) for worker in workers]  # type: ignore[no-untyped-call]
        for task in running:
            task.add_done_callback(lambda _: stop.set())
        await stop.wait()
        lanes.stopping.set()
        for task in running:
            task.cancel()  # procrastinate then finishes the jobs that it has started
        while (await asyncio.wait(running, timeout=chores.HEARTBEAT_SECONDS))[1]:
            await _keep_alive(fetcher, workers)
        for task in running:
            with suppress(asyncio.CancelledError):
                await task


def _worker(fetcher: DjangoApp, queues: set[str], slots: int, can_listen: bool) -> Worker:
    return Worker(
        fetcher,
        queues=sorted(queues),
        concurrency=slots,
        listen_notify=can_listen,
        fetch_job_polling_interval=POLL_SECONDS,
        update_heartbeat_interval=chores.HEARTBEAT_SECONDS,
        delete_jobs="successful",
        install_signal_handlers=False,
    )


async def _keep_alive(fetcher: DjangoApp, workers: Sequence[Worker]) -> None:
    """procrastinate sends no heartbeats while it stops, so a job that is still running would be given to another."""
    for worker in workers:
        if worker.worker_id is not None:
            await fetcher.job_manager.update_heartbeat(worker.worker_id)
