"""Which queues share a worker's slots. Each kind of server that Baton calls has a lane, so that it stalls no other."""

import threading
from collections.abc import Awaitable

from asgiref.sync import ThreadSensitiveContext
from django.conf import settings
from procrastinate.contrib.django import app

from reviews.queues import DELIVERIES, MAIL, SUBSCRIPTIONS
from reviews.workspaces import journaling

# Each of these slots is a thread, with a connection to the database. Those of the other two lanes are coroutines.
MAIL_SLOTS = 4
HOOK_SLOTS = 40

# Set when the worker is asked to stop. A job that works through a backlog then leaves the rest to another.
stopping = threading.Event()


def layout() -> list[tuple[set[str], int]]:
    """The queues of each lane, and its number of slots."""
    calling_out = {
        SUBSCRIPTIONS: settings.BATON_DELIVERY_CONCURRENCY,
        DELIVERIES: settings.BATON_DELIVERY_CONCURRENCY,
        MAIL: MAIL_SLOTS,
        journaling.QUEUE: HOOK_SLOTS,
    }
    others = {task.queue for task in app.tasks.values()} - calling_out.keys()
    return [*(({queue}, slots) for queue, slots in calling_out.items()), (others, settings.BATON_JOB_CONCURRENCY)]


async def on_own_thread(lane: Awaitable[object]) -> None:
    """Its coroutines reach the database on a thread that they share with no other lane's."""
    async with ThreadSensitiveContext():
        await lane
