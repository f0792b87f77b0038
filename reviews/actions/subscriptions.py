"""Subscriptions, and the life of each delivery that is owed to one."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import TypedDict, Unpack
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from reviews import db
from reviews.actors import SYSTEM, Actor
from reviews.core import authority, outbound, outbox, pacing
from reviews.core import events as event_log
from reviews.models import Company
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from reviews.queries.feed import number_events
from reviews.refusals import Code, Refusal, invalid, not_found

State = OutgoingDelivery.State

MAX_SUBSCRIPTIONS = 50
MAX_PATTERNS = 50
RETRY_SECONDS = (3, 15, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600)
# If a worker dies during an attempt, the delivery is due again after this.
CLAIM = timedelta(seconds=outbound.TIMEOUT_SECONDS + 5)
GONE = 410

_PATTERN = re.compile(r"\*|[a-z_]{1,25}\.(?:\*|[a-z_.]{1,34})")


class SubscriptionFields(TypedDict, total=False):
    url: str
    events: Sequence[str] | None
    enabled: bool


@transaction.atomic
def create_subscription(actor: Actor, company: Company, **fields: Unpack[SubscriptionFields]) -> Subscription:
    """Show its `secret` once."""
    require_admin(actor, company.id)
    db.lock_names(f"subscriptions:{company.id}")
    if company.subscriptions.count() >= MAX_SUBSCRIPTIONS:
        raise Refusal(Code.INVALID_REQUEST, f"A company has at most {MAX_SUBSCRIPTIONS} subscriptions. Delete one.")
    subscription = Subscription(company=company, secret=outbound.new_signing_secret())
    _set_fields(subscription, fields)
    _record(actor, "created", subscription)  # first, so that it is not told of its own creation
    subscription.save(force_insert=True)
    return subscription


@transaction.atomic
def update_subscription(actor: Actor, subscription: Subscription, **fields: Unpack[SubscriptionFields]) -> Subscription:
    subscription = _lock(actor, subscription)
    _set_fields(subscription, fields)
    subscription.save()
    if not subscription.enabled:
        _fail_pending(subscription)
    _record(actor, "updated", subscription, enabled=subscription.enabled)
    return subscription


@transaction.atomic
def delete_subscription(actor: Actor, subscription: Subscription) -> None:
    require_admin(actor, subscription.company_id)
    db.lock_names(f"subscriptions:{subscription.company_id}")
    # The full lock waits for every write that is adding a delivery for it.
    for locked in Subscription.objects.select_for_update().filter(id=subscription.id):
        locked.delete()
        _record(actor, "deleted", subscription)


@transaction.atomic
def redeliver(actor: Actor, subscription: Subscription, delivery_id: UUID | None = None) -> int:
    """Send one delivery again, or else all that failed, with a new round of retries. Returns how many."""
    subscription = _lock(actor, subscription)
    if not subscription.enabled:
        raise Refusal(Code.STATUS_MISMATCH, "The subscription is disabled. Enable it first.")
    deliveries = subscription.deliveries
    chosen = deliveries.filter(id=delivery_id) if delivery_id else deliveries.filter(state=State.FAILED)
    count = chosen.update(state=State.PENDING, attempts=0, next_attempt_at=Now())
    if delivery_id and not count:
        raise not_found("delivery")
    outbox.queue_sending([subscription.id])
    return count


def due() -> QuerySet[OutgoingDelivery]:
    paused = Subscription.objects.filter(paused_until__gt=Now())
    return OutgoingDelivery.objects.filter(state=State.PENDING, next_attempt_at__lte=Now()).exclude(
        subscription__in=paused
    )


@transaction.atomic
def claim_due(subscription_id: UUID, limit: int) -> list[OutgoingDelivery]:
    """Begin an attempt at the deliveries that have waited longest."""
    subscription = Subscription.objects.filter(id=subscription_id).first()
    if subscription is None:
        return []
    if not subscription.enabled:
        _fail_pending(subscription)
        return []
    waiting = due().filter(subscription=subscription).order_by("next_attempt_at")
    ids = list(waiting.select_for_update(skip_locked=True).values_list("id", flat=True)[:limit])
    if not ids:
        return []
    number_events(subscription.company_id)  # which gives each its cursor
    claimed = subscription.deliveries.filter(id__in=ids)
    claimed.update(attempts=F("attempts") + 1, last_attempt_at=Now(), next_attempt_at=Now() + CLAIM)
    return list(claimed.select_related("event").order_by("event_id"))


@transaction.atomic
def record_attempt(delivery: OutgoingDelivery, status: int | None, error: str, wait: float = 0) -> None:
    """With no `error`, the receiver took it. It asked to be left alone for `wait` seconds."""
    subscription, paused_until = delivery.subscription, None
    if wait:
        paused_until = pacing.pause(Subscription.objects.filter(id=subscription.id), wait)
        outbox.queue_sending([subscription.id], at=paused_until)
    if status == GONE and Subscription.objects.filter(id=subscription.id, enabled=True).update(enabled=False):
        _fail_pending(subscription)
        _record(SYSTEM, "updated", subscription, enabled=False)
    state, retry_at = State.FAILED if error else State.DELIVERED, None
    if error and status != GONE and delivery.attempts <= len(RETRY_SECONDS):
        state, retry_at = State.PENDING, db.now() + timedelta(seconds=RETRY_SECONDS[delivery.attempts - 1])
        retry_at = max(retry_at, paused_until or retry_at)
        outbox.queue_sending([subscription.id], at=retry_at)
    # A redelivery or another worker's attempt may have overtaken this one.
    this_attempt = OutgoingDelivery.objects.filter(id=delivery.id, attempts=delivery.attempts)
    this_attempt.update(state=state, next_attempt_at=retry_at, last_status=status, last_error=error)


def _fail_pending(subscription: Subscription) -> None:
    pending = subscription.deliveries.filter(state=State.PENDING)
    pending.update(state=State.FAILED, next_attempt_at=None, last_error="The subscription was disabled.")


def _set_fields(subscription: Subscription, fields: SubscriptionFields) -> None:
    if "url" in fields:
        outbound.require_callable("url", fields["url"])
        if fields["url"] != subscription.url:
            subscription.url, subscription.paused_until = fields["url"], None
    patterns = list(fields.get("events", subscription.events) or [])
    if len(patterns) > MAX_PATTERNS or not all(map(_PATTERN.fullmatch, patterns)):
        message = f"List up to {MAX_PATTERNS} events, each such as issue.decided or issue.*, or none to get them all."
        raise invalid("events", message)
    subscription.events, subscription.enabled = patterns, fields.get("enabled", subscription.enabled)


def require_admin(actor: Actor, company_id: UUID) -> None:
    authority.require_admin(actor, company_id, "manage subscriptions")


def _lock(actor: Actor, subscription: Subscription) -> Subscription:
    require_admin(actor, subscription.company_id)
    for locked in Subscription.objects.select_for_update(no_key=True).filter(id=subscription.id):
        return locked
    raise not_found("subscription")


def _record(actor: Actor, what: str, subscription: Subscription, **details: object) -> None:
    action, host = f"webhook_subscription.{what}", str(subscription)
    event_log.record(actor, action, subscription.company, subscriptionId=subscription.id, host=host, **details)
