"""Sending events to subscribers.

A company has one sender in a process. However many of its receivers are slow, and whatever it is owed, it fills one
job slot and asks the database one thing at a time.
"""

import asyncio
import time
from contextlib import suppress
from uuid import UUID

from asgiref.sync import sync_to_async
from django.utils import timezone
from procrastinate.contrib.django import app

from reviews.actions import subscriptions
from reviews.core import events, outbound, outbox, pacing
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from reviews.queues import DELIVERIES, SUBSCRIPTIONS
from tracker.server import lanes

IN_FLIGHT = 4
LOOK_SECONDS = 1  # for retries that fall due while calls are under way
# Between a process's calls to failing receivers. One that refuses at once would keep it busy with a whole backlog.
PROBE_GAP_SECONDS = 0.1

# The status, the error and the wait that was asked for.
Outcome = tuple[int | None, str, float]

_senders: dict[UUID, "_Sender"] = {}


@app.task(name=outbox.SEND_ALL, queue=SUBSCRIPTIONS)
async def send_all(company_id: str) -> None:
    company = UUID(company_id)
    if company in _senders:
        _senders[company].news.set()
        return
    _senders[company] = _Sender(company)
    try:
        await _senders[company].run()
    finally:
        for call in _senders.pop(company).calls:
            call.cancel()
    await sync_to_async(subscriptions.queue_next_attempt)(company)


@app.task(name="subscriptions.send", queue=DELIVERIES)
async def send(subscription_id: str) -> None:
    """As earlier releases queued it."""
    async for company_id in Subscription.objects.filter(id=subscription_id).values_list("company_id", flat=True):
        await sync_to_async(outbox.queue_company_sending)([company_id])


class _Sender:
    def __init__(self, company_id: UUID) -> None:
        self.company_id = company_id
        self.calls: dict[asyncio.Task[Outcome], OutgoingDelivery] = {}
        # The subscriptions whose last call went well. Each of the others gets one call at a time.
        self.answering: set[UUID] = set()
        # When each failing subscription was last called, and when the next of them may be.
        self.probed: dict[UUID, float] = {}
        self.next_probe = 0.0
        # A call has ended, or another job has come.
        self.news = asyncio.Event()

    async def run(self) -> None:
        while True:
            self.news.clear()
            await self._record_ended_calls()
            ready = [each for each in await self._due() if self._room(each) > 0]
            for subscription in ready:
                if not subscription.failing_since:
                    await self._start_calls(subscription)
            if failing := [each for each in ready if each.failing_since]:
                await self._probe(failing)
            if not (failing or self.calls or self.news.is_set()):
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(self.next_probe - time.monotonic() if failing else LOOK_SECONDS):
                    await self.news.wait()

    async def _due(self) -> list[Subscription]:
        if lanes.stopping.is_set():
            return []
        return await sync_to_async(subscriptions.with_due_deliveries)(self.company_id)

    def _room(self, subscription: Subscription) -> int:
        # A call that hangs at its former address does not count.
        called = (delivery.subscription for delivery in self.calls.values())
        busy = sum(each == subscription and each.url == subscription.url for each in called)
        return (IN_FLIGHT if subscription.id in self.answering else 1) - busy

    async def _probe(self, failing: list[Subscription]) -> None:
        """They take turns, and the companies share the pace."""
        if (now := time.monotonic()) >= self.next_probe:
            chosen = min(failing, key=lambda each: self.probed.get(each.id, 0))
            self.probed[chosen.id], self.next_probe = now, now + PROBE_GAP_SECONDS * len(_senders)
            await self._start_calls(chosen)

    async def _start_calls(self, subscription: Subscription) -> None:
        for delivery in await sync_to_async(subscriptions.claim_due)(subscription.id, self._room(subscription)):
            call = asyncio.create_task(_attempt(delivery))
            call.add_done_callback(lambda _: self.news.set())
            self.calls[call] = delivery

    async def _record_ended_calls(self) -> None:
        for call in [call for call in self.calls if call.done()]:
            delivery, (status, error, wait) = self.calls.pop(call), call.result()
            await sync_to_async(subscriptions.record_attempt)(delivery, status, error, wait)
            if error:
                self.answering.discard(delivery.subscription_id)
            else:
                self.answering.add(delivery.subscription_id)


async def _attempt(delivery: OutgoingDelivery) -> Outcome:
    subscription, event = delivery.subscription, delivery.event
    payload = {"type": event.action, "timestamp": event.created_at, "data": events.as_feed_entry(event)}
    old_secret = subscription.old_secret_at(delivery.last_attempt_at or timezone.now())
    try:
        reply = await outbound.send_signed(
            subscription.url, subscription.secret, str(delivery.id), payload, old_secret=old_secret
        )
    except outbound.OutboundError as failure:
        return None, str(failure), 0
    return reply.status, "" if reply.ok else f"The receiver answered {reply.status}.", pacing.wait_asked(reply)
