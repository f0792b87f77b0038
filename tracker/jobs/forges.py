"""Acting on deliveries, and answering on pull requests. Jobs that call out are coroutines, so they hold no thread."""

from collections.abc import Awaitable
from dataclasses import asdict
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db.models import Model, QuerySet
from procrastinate.contrib.django import app

from reviews.actions import deliveries, links
from reviews.announcing import DELIVERIES, INCOMING
from reviews.forges.events import ForgeEvent
from reviews.forges.statuses import commit_status
from reviews.models.forges import ForgeThread, IncomingDelivery
from tracker.jobs import PATIENT
from tracker.webhooks import answers
from tracker.webhooks.providers import provider_named


@app.task(name="forges.process", queue=INCOMING)
def process(source_id: str) -> None:
    while deliveries.process_next(UUID(source_id), _read):
        pass


def _read(delivery: IncomingDelivery) -> ForgeEvent:
    return provider_named(delivery.source.provider).read(delivery.event, bytes(delivery.body))


@app.task(name="forges.catch_up", queue=INCOMING, retry=PATIENT)
def catch_up(thread_id: str) -> None:
    links.catch_up(UUID(thread_id))


@app.task(name="forges.show_status", queue=DELIVERIES, retry=PATIENT)
async def show_status(thread_id: str) -> None:
    """Shows the status as it is now, whatever it was when this was queued."""
    row = ForgeThread.objects.filter(id=thread_id)
    thread = await row.select_related("source", "issue").afirst()
    if not (thread and thread.source and thread.source.can_answer):
        return
    status = await sync_to_async(commit_status)(thread)
    if status is None or (asdict(status) == thread.shown_status and not thread.status_error):
        return
    if await _noting_error(answers.post_status(thread.source, thread, status), row, "status_error"):
        await row.aupdate(shown_status=asdict(status))


@app.task(name="forges.reply", queue=DELIVERIES, retry=PATIENT)
async def reply(thread_id: str, delivery_id: str, text: str) -> None:
    thread = await ForgeThread.objects.filter(id=thread_id).select_related("source").afirst()
    if thread and thread.source and thread.source.can_answer:
        row = IncomingDelivery.objects.filter(id=delivery_id)
        await _noting_error(answers.post_reply(thread.source, thread, text), row, "reply_error")


async def _noting_error(call: Awaitable[None], row: QuerySet[Model], column: str) -> bool:
    """True if the forge accepted the call. Raises if it is worth trying again."""
    try:
        await call
    except answers.NotAccepted as error:
        await row.aupdate(**{column: str(error)})
        if error.is_final:
            return False
        raise
    await row.aupdate(**{column: ""})
    return True
