"""What the job process does by the clock. Each chore has a thread, so that no job and no other chore delays it."""

import logging
import threading
import time
from collections.abc import Callable

from asgiref.sync import async_to_sync
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection, transaction
from procrastinate.contrib.django import app

from reviews.actions.sweep import sweep
from reviews.db.deadlines import set_for_thread
from tracker.server import deadlines, supervisor
from tracker.server.outages import outage

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1
STALLED_SECONDS = 5
FAILED_JOB_DAYS = 7
RESCUE_LOCK = 0x6261746F6F


def start() -> None:
    for chore, seconds in (_sweep, 1), (retry_stalled_jobs, 1), (prune_jobs, 3600), (SessionStore.clear_expired, 3600):
        threading.Thread(target=_repeat, args=[chore, seconds], name=_name(chore), daemon=True).start()


def _name(chore: Callable[[], object]) -> str:
    return chore.__name__.lstrip("_")


def _repeat(chore: Callable[[], object], seconds: float) -> None:
    is_frequent = seconds < 60
    if is_frequent:
        set_for_thread(deadlines.for_requests())
    while True:
        try:
            chore()
        except Exception as error:
            if cause := outage(error):
                logger.warning("%s could not reach the database: %s", _name(chore), cause)
            else:
                logger.exception("%s failed", _name(chore))
        if not is_frequent:
            connection.close()
        time.sleep(seconds)


def _sweep() -> None:
    """A long round is not a stuck one, so each statement counts as a sign of life."""

    def beating(execute: Callable[..., object], *statement: object) -> object:
        supervisor.beat()
        return execute(*statement)

    supervisor.beat()
    with connection.execute_wrapper(beating):
        sweep()


@transaction.atomic
def retry_stalled_jobs() -> None:
    """Queues again the jobs of workers that have stopped sending heartbeats."""
    with connection.cursor() as cursor:
        # Two rescuers at once could queue a job again after it had been picked up.
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [RESCUE_LOCK])
        if cursor.fetchone() != (True,):
            return
    manager = app.job_manager
    for job in async_to_sync(manager.get_stalled_jobs)(seconds_since_heartbeat=STALLED_SECONDS):
        logger.warning("Retrying job %s (%s), whose worker is gone", job.id, job.task_name)
        async_to_sync(manager.retry_job)(job)


def prune_jobs() -> None:
    """A job that succeeds is deleted at once. The others are kept for a while, to be looked at."""
    async_to_sync(app.job_manager.delete_old_jobs)(
        nb_hours=FAILED_JOB_DAYS * 24, include_failed=True, include_cancelled=True, include_aborted=True
    )
