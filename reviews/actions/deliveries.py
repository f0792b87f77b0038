"""Incoming deliveries: stored at once, and acted on in the background, in the order in which they arrived."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

import psycopg
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models.functions import Now
from procrastinate.exceptions import ConnectorException

from reviews import announcing, authority, db, events, sql
from reviews.actions.retention import delete_in_batches
from reviews.actors import Actor
from reviews.forges import pushes, remarks, threads
from reviews.forges.effects import REPLY_MARK, TOOK_EFFECT, UNLINKED, Effect, Result, reply_text
from reviews.forges.events import ForgeEvent, Ignored, Ping, Push, Remark, Retitle, Thread, Unreadable
from reviews.models.forges import EXTERNAL_ID_LENGTH, ForgeThread, IncomingDelivery, WebhookSource
from reviews.models.subscriptions import OutgoingDelivery
from reviews.refusals import not_found

logger = logging.getLogger(__name__)

Reader = Callable[[IncomingDelivery], ForgeEvent]


def accepted_secrets(source: WebhookSource) -> list[str]:
    in_grace = source.previous_secret_expires_at and source.previous_secret_expires_at > db.now()
    return [source.secret, source.previous_secret] if in_grace else [source.secret]


@transaction.atomic
def receive(source: WebhookSource, *, event: str, external_id: str, body: bytes) -> UUID:
    """Store a request that the door has found authentic."""
    # Deliveries share this lock, and a deletion of the source excludes it.
    if not sql.execute("SELECT FROM reviews_webhooksource WHERE id = %s FOR SHARE", [source.id]):
        raise not_found("webhook source")
    delivery = IncomingDelivery.objects.create(
        source=source, event=event[:EXTERNAL_ID_LENGTH], external_id=external_id[:EXTERNAL_ID_LENGTH]
    )
    # Django would write the body into the statement as hex, which for the largest takes over a second.
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute("UPDATE reviews_incomingdelivery SET body = %b WHERE id = %s", [body, delivery.id])
    announcing.queue_processing(source.id)
    return delivery.id


@transaction.atomic
def replay(actor: Actor, delivery: IncomingDelivery) -> None:
    """Act on it again, as of when it was written. What has counted does not count twice."""
    source = delivery.source
    authority.require_admin(actor, source.company_id, "replay a delivery")
    IncomingDelivery.objects.filter(id=delivery.id).update(processed_at=None)
    delivery.processed_at = None
    events.record(actor, "webhook_source.delivery_replayed", source.company, sourceId=source.id, deliveryId=delivery.id)
    announcing.queue_processing(source.id)


@transaction.atomic
def process_next(source_id: UUID, read: Reader) -> bool:
    """False if none waits, or if another worker has the oldest and so will go on to the rest."""
    waiting = IncomingDelivery.objects.filter(source_id=source_id, processed_at=None)
    oldest = waiting.order_by("created_at").values("id")[:1]
    delivery = waiting.select_for_update(skip_locked=True).filter(id__in=oldest).first()
    if delivery is None:
        return False
    try:
        with transaction.atomic():
            effect = _apply(delivery, read)
    except (OperationalError, InterfaceError, ConnectorException):
        raise  # it goes on waiting, and is tried again
    except Exception:
        logger.exception("Delivery %s failed", delivery.id)
        effect = Effect(Result.FAILED, "Baton failed while acting on it. The server's log has the cause.")
    if effect.result in TOOK_EFFECT or delivery.result not in TOOK_EFFECT:  # a replay never hides what was done
        delivery.result, delivery.detail, delivery.issue_id = effect.result, effect.detail, effect.issue_id
    delivery.processed_at = Now()
    delivery.save(update_fields=["result", "detail", "issue", "sender", "processed_at"])
    return True


def _apply(delivery: IncomingDelivery, read: Reader) -> Effect:
    if not delivery.source.enabled:
        return Effect(Result.IGNORED, "The source is disabled.")
    try:
        event = read(delivery)
    except Unreadable as error:
        return Effect(Result.MALFORMED, str(error))
    if isinstance(event, Ping):
        return Effect(Result.PING, "The sender can reach Baton, and its secret is right.")
    if isinstance(event, Ignored):
        return Effect(Result.IGNORED, event.reason)
    delivery.sender = event.sender.id
    if isinstance(event, Remark) and event.body.startswith(REPLY_MARK):
        return Effect(Result.IGNORED, "This is Baton's own reply.")
    if isinstance(event, Remark) and event.sender.is_bot:
        return Effect(Result.BOT, "Bots decide nothing.")
    return _act(delivery, event)


def _act(delivery: IncomingDelivery, event: Remark | Push | Retitle) -> Effect:
    identity = delivery.source.identities.filter(external_id=event.sender.id).first()
    if isinstance(event, Remark) and not isinstance(event.about, Thread):
        return remarks.take_remark(delivery, event, None, identity)
    assert isinstance(event.about, Thread)

    thread = threads.observe(delivery.source, event.about)
    # The title named the issue by the time of the event, so a comment that makes the link is not older than it.
    at = min((None if isinstance(event, Retitle) else event.at) or delivery.created_at, delivery.created_at)
    is_newly_linked = threads.link_by_name(thread, event.about, at, sender_is_mapped=identity is not None)
    if isinstance(event, Remark):
        effect = remarks.take_remark(delivery, event, thread, identity)
    elif isinstance(event, Push):
        if is_newly_linked:
            thread.told_head = ""
        effect = pushes.take_push(thread, event, identity.owner_agent if identity else None)
    else:
        effect = Effect(Result.IGNORED, "It is already linked.", thread.issue_id) if thread.issue_id else UNLINKED
    if is_newly_linked and not isinstance(event, Remark):
        effect = replace(effect, result=Result.LINKED, detail="Linked to the issue that it names.")

    if thread.source and thread.source.can_answer:
        announcing.queue_status(thread.id)
    if effect.reply:
        announcing.queue_reply(thread.id, delivery.id, reply_text(effect.reply))
    return effect


def prune(age: timedelta) -> None:
    """Forget old deliveries, in and out, and pull requests that were never linked. Nothing that waits is removed."""
    cutoff = db.now() - age
    delete_in_batches(IncomingDelivery.objects.filter(created_at__lt=cutoff, processed_at__isnull=False))
    delete_in_batches(OutgoingDelivery.objects.filter(created_at__lt=cutoff, next_attempt_at=None))
    delete_in_batches(ForgeThread.objects.filter(seen_at__lt=cutoff, issue=None, links_itself=True))
