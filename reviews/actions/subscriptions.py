"""Subscriptions, and the life of each delivery that is owed to one."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import TypedDict, Unpack
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Greatest, Now

from reviews import db
from reviews.actions.sources import ROTATION_GRACE_SECONDS
from reviews.actors import SYSTEM, Actor
from reviews.core import authority, outbound, outbox, pacing
from reviews.core import events as event_log
from reviews.models import Company
from reviews.models.subscriptions import RETRYING, OutgoingDelivery, Subscription
from reviews.queries.feed import number_events
from reviews.queries.subscriptions import own_deliveries
from reviews.refusals import Code, Refusal, invalid, not_found

State = OutgoingDelivery.State

MAX_SUBSCRIPTIONS = 50
MAX_PATTERNS = 50
RETRY_SECONDS = (3, 15, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600)
# If a worker dies during an attempt, the delivery is due again after this.
CLAIM = timedelta(seconds=outbound.TIMEOUT_SECONDS + 5)
GONE = 410
# A receiver that took nothing for this long was down, and did not merely dislike one event.
OUTAGE = timedelta(minutes=1)

_PATTERN = re.compile(r"\*|[a-z_]{1,25}\.(?:\*|[a-z_.]{1,34})")


class SubscriptionFields(TypedDict, total=False):
    name: str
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
    """What waits is sent to a new address at once, with a new round of retries."""
    subscription = _lock(actor, subscription)
    old_url = subscription.url
    _set_fields(subscription, fields)
    subscription.save()
    if not subscription.enabled:
        _fail_pending(subscription)
    elif subscription.url != old_url:
        _send_afresh(subscription, subscription.deliveries.filter(state=State.PENDING, attempts__gt=0))
    _record(actor, "updated", subscription, enabled=subscription.enabled)
    return subscription


@transaction.atomic
def rotate_secret(
    actor: Actor, subscription: Subscription, *, grace_seconds: int = ROTATION_GRACE_SECONDS
) -> Subscription:
    """For the grace, each delivery is signed with both secrets. Show the new one once."""
    subscription = _lock(actor, subscription)
    subscription.rotate(outbound.new_signing_secret(), db.now() + timedelta(seconds=grace_seconds))
    subscription.save()
    _record(actor, "secret_rotated", subscription, graceSeconds=grace_seconds)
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
    subscription = _lock_enabled(actor, subscription)
    deliveries = subscription.deliveries
    chosen = deliveries.filter(id=delivery_id) if delivery_id else deliveries.filter(state=State.FAILED)
    count = _send_afresh(subscription, chosen)
    if delivery_id and not count:
        raise not_found("delivery")
    return count


@transaction.atomic
def send_now(actor: Actor, subscription: Subscription) -> int:
    """The receiver has been mended: end every wait, also one that it asked for. Returns how many deliveries wait."""
    subscription = _lock_enabled(actor, subscription)
    subscription.paused_until = subscription.failing_since = None
    subscription.save(update_fields=["paused_until", "failing_since"])
    waiting = subscription.deliveries.filter(state=State.PENDING)
    _send_afresh(subscription, waiting.filter(attempts__gt=0))
    return waiting.count()


def _send_afresh(subscription: Subscription, deliveries: QuerySet[OutgoingDelivery]) -> int:
    outbox.queue_company_sending([subscription.company_id])
    return deliveries.update(state=State.PENDING, attempts=0, next_attempt_at=Now(), last_status=None, last_error="")


def due() -> QuerySet[OutgoingDelivery]:
    paused = Subscription.objects.filter(paused_until__gt=Now())
    return OutgoingDelivery.objects.filter(state=State.PENDING, next_attempt_at__lte=Now()).exclude(
        subscription__in=paused
    )


def with_due_deliveries(company_id: UUID) -> list[Subscription]:
    """For the company's sender. The jobs that were queued for these are dropped, so that they delay nobody else's."""
    outbox.drop_queued_sending(company_id)
    owed = Subscription.objects.filter(Exists(due().filter(subscription=OuterRef("pk"))), company=company_id)
    return list(owed.only("url", "failing_since"))


def queue_next_attempt(company_id: UUID) -> None:
    """One job, however many deliveries wait."""
    pending = own_deliveries(Q(state=State.PENDING))
    first = Subquery(pending.order_by("next_attempt_at").values("next_attempt_at")[:1])
    owed = Subscription.objects.filter(Exists(pending), company=company_id)
    if times := list(owed.values_list(Greatest(first, "paused_until"), flat=True)):
        # Never at once: one that is due already may be locked.
        outbox.queue_company_sending([company_id], max(min(times), db.now() + timedelta(seconds=1)))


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
    row = Subscription.objects.filter(id=delivery.subscription_id)
    subscription = row.select_for_update(no_key=True).first()
    # A redelivery, a new address or another worker's attempt may have overtaken this one.
    this_attempt = OutgoingDelivery.objects.filter(
        id=delivery.id, attempts=delivery.attempts, last_attempt_at=delivery.last_attempt_at
    )
    if subscription is None or not this_attempt.exists():
        return
    now, paused_until = db.now(), pacing.pause(row, wait) if wait else None
    if status == GONE and row.filter(enabled=True).update(enabled=False):
        _fail_pending(subscription)
        _record(SYSTEM, "updated", subscription, enabled=False)
    state, retry_at = State.FAILED if error else State.DELIVERED, None
    if error and status != GONE and delivery.attempts <= len(RETRY_SECONDS):
        state, retry_at = State.PENDING, now + timedelta(seconds=RETRY_SECONDS[delivery.attempts - 1])
        retry_at = max(retry_at, paused_until or retry_at)
    this_attempt.update(state=state, next_attempt_at=retry_at, last_status=status, last_error=error)
    if error and not subscription.failing_since:
        row.update(failing_since=now)
    elif subscription.failing_since and not error:
        row.update(failing_since=None)
        if now - subscription.failing_since >= OUTAGE:
            # It is back. Not what is in flight, and no last attempt, so that nothing is given up within a day.
            later = subscription.deliveries.filter(RETRYING, next_attempt_at__gt=now + CLAIM)
            later.filter(attempts__lt=len(RETRY_SECONDS)).update(next_attempt_at=now)


def _fail_pending(subscription: Subscription) -> None:
    pending = subscription.deliveries.filter(state=State.PENDING)
    pending.update(state=State.FAILED, next_attempt_at=None, last_error="The subscription was disabled.")


def _set_fields(subscription: Subscription, fields: SubscriptionFields) -> None:
    if "url" in fields:
        outbound.require_callable("url", fields["url"])
        if fields["url"] != subscription.url:
            subscription.url, subscription.paused_until, subscription.failing_since = fields["url"], None, None
    patterns = list(fields.get("events", subscription.events) or [])
    if len(patterns) > MAX_PATTERNS or not all(map(_PATTERN.fullmatch, patterns)):
        message = f"List up to {MAX_PATTERNS} events, each such as issue.decided or issue.*, or none to get them all."
        raise invalid("events", message)
    subscription.events, subscription.enabled = patterns, fields.get("enabled", subscription.enabled)
    subscription.name = fields.get("name", subscription.name)


def require_admin(actor: Actor, company_id: UUID) -> None:
    authority.require_admin(actor, company_id, "manage subscriptions")


def _lock(actor: Actor, subscription: Subscription) -> Subscription:
    require_admin(actor, subscription.company_id)
    for locked in Subscription.objects.select_for_update(no_key=True).filter(id=subscription.id):
        return locked
    raise not_found("subscription")


def _lock_enabled(actor: Actor, subscription: Subscription) -> Subscription:
    subscription = _lock(actor, subscription)
    if not subscription.enabled:
        raise Refusal(Code.STATUS_MISMATCH, "The subscription is disabled. Enable it first.")
    return subscription


def _record(actor: Actor, what: str, subscription: Subscription, **details: object) -> None:
    which = {"subscriptionId": subscription.id, "name": subscription.name or None, "host": subscription.host}
    event_log.record(actor, f"webhook_subscription.{what}", subscription.company, **which, **details)
