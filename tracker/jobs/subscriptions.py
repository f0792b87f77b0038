"""Sending events to subscribers. Each has one sender in a process, so however slow it is, it fills one job slot."""

import asyncio
from uuid import UUID

from asgiref.sync import sync_to_async
from procrastinate.contrib.django import app

from reviews.actions import subscriptions
from reviews.core import events, outbound, pacing
from reviews.core.outbox import DELIVERIES
from reviews.models.subscriptions import OutgoingDelivery

IN_FLIGHT = 4

# The subscriptions that this process is sending to, each with whether a job has come for it since its sender looked.
_has_more: dict[str, bool] = {}


@app.task(name="subscriptions.send", queue=DELIVERIES)
async def send(subscription_id: str) -> None:
    has_sender = subscription_id in _has_more
    _has_more[subscription_id] = True
    if has_sender:
        return
    try:
        while _has_more[subscription_id]:
            _has_more[subscription_id] = False
            while claimed := await sync_to_async(subscriptions.claim_due)(UUID(subscription_id), IN_FLIGHT):
                await asyncio.gather(*map(_attempt, claimed))
    finally:
        del _has_more[subscription_id]


async def _attempt(delivery: OutgoingDelivery) -> None:
    subscription, event = delivery.subscription, delivery.event
    payload = {"type": event.action, "timestamp": event.created_at, "data": events.as_feed_entry(event)}
    try:
        reply = await outbound.send_signed(subscription.url, subscription.secret, str(delivery.id), payload)
    except outbound.OutboundError as failure:
        status, error, wait = None, str(failure), 0.0
    else:
        status, error = reply.status, "" if reply.ok else f"The receiver answered {reply.status}."
        wait = pacing.wait_asked(reply)
    await sync_to_async(subscriptions.record_attempt)(delivery, status, error, wait)
