"""Incoming deliveries: stored at once, and acted on in the background, in the order in which they arrived."""

import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from uuid import UUID

import psycopg
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.db.models.functions import Lower, Now
from procrastinate.exceptions import ConnectorException

from reviews import db
from reviews.actions import forge_issues
from reviews.actions.retention import delete_in_batches
from reviews.actors import Actor
from reviews.core import authority, events, outbox, pacing
from reviews.db import sql
from reviews.forges import checks, dispatch, pipelines
from reviews.forges.effects import TOOK_EFFECT, Effect, Result
from reviews.forges.events import (
    Checked,
    ForgeEvent,
    Ignored,
    IssueChange,
    Ping,
    PipelineRun,
    Remark,
    Sender,
    Unreadable,
)
from reviews.forges.lookups import Lookup
from reviews.marks import REPLY_MARK
from reviews.models import Issue
from reviews.models.forges import EXTERNAL_ID_LENGTH, ForgeThread, IncomingDelivery, MergeGroup, WebhookSource
from reviews.models.landing import CheckResult
from reviews.models.subscriptions import OutgoingDelivery
from reviews.refusals import not_found

logger = logging.getLogger(__name__)

MAX_LOOKUP_GAP_SECONDS = 300

Reader = Callable[[IncomingDelivery], ForgeEvent]


def accepted_secrets(source: WebhookSource) -> list[str]:
    old = source.previous_secret and source.old_secret_at(db.now())
    return [source.secret, old] if old else [source.secret]


@transaction.atomic
def receive(source: WebhookSource, *, event: str, external_id: str, body: bytes) -> UUID:
    """Store a request whose signature has been verified."""
    # Deliveries share this lock, and a deletion of the source excludes it.
    if not sql.execute("SELECT FROM reviews_webhooksource WHERE id = %s FOR SHARE", [source.id]):
        raise not_found("webhook source")
    delivery = IncomingDelivery.objects.create(
        source=source, event=event[:EXTERNAL_ID_LENGTH], external_id=external_id[:EXTERNAL_ID_LENGTH]
    )
    # Django would write the body into the statement as hex, which for the largest takes over a second.
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute("UPDATE reviews_incomingdelivery SET body = %b WHERE id = %s", [body, delivery.id])
    outbox.queue_processing(source.id)
    return delivery.id


@transaction.atomic
def replay(actor: Actor, delivery: IncomingDelivery) -> None:
    """Act on it again, as of when it was written. What has counted does not count twice."""
    source = delivery.source
    authority.require_admin(actor, source.company_id, "replay a delivery")
    IncomingDelivery.objects.filter(id=delivery.id).update(processed_at=None)
    delivery.processed_at = None
    events.record(actor, "webhook_source.delivery_replayed", source.company, sourceId=source.id, deliveryId=delivery.id)
    outbox.queue_processing(source.id)


@transaction.atomic
def process_next(source_id: UUID, read: Reader) -> bool:
    """False if none waits, or if another worker has the oldest and so will go on to the rest."""
    waiting = unprocessed().filter(source_id=source_id)
    oldest = waiting.order_by("created_at").values("id")[:1]
    delivery = waiting.select_for_update(skip_locked=True).filter(id__in=oldest).first()
    if delivery is None:
        return False
    _process(delivery, read, None)
    return True


def unprocessed() -> QuerySet[IncomingDelivery]:
    return IncomingDelivery.objects.filter(processed_at=None, held_for=None)


def held_ids(thread_id: UUID) -> list[UUID]:
    return list(IncomingDelivery.objects.filter(held_for=thread_id).order_by("created_at").values_list("id", flat=True))


def has_line_comments(delivery_ids: Sequence[UUID], read: Reader) -> bool:
    """Of deliveries that are held, and so have been read before."""
    return any(isinstance(event, Remark) and event.has_line_comments for event in _events(delivery_ids, read))


def first_issue_change(delivery_ids: Sequence[UUID], read: Reader) -> datetime:
    """Of deliveries that are held for a forge issue."""
    times = (event.at for event in _events(delivery_ids, read) if isinstance(event, IssueChange))
    return min(times, default=db.now())


def _events(delivery_ids: Sequence[UUID], read: Reader) -> Iterator[ForgeEvent]:
    return map(read, IncomingDelivery.objects.filter(id__in=delivery_ids).select_related("source"))


def process_held(thread_id: UUID, delivery_ids: Sequence[UUID], read: Reader, lookup: Lookup) -> None:
    """Act on deliveries that waited for this lookup, and ask for another if some must go on waiting."""
    held = IncomingDelivery.objects.filter(held_for=thread_id)
    for id in delivery_ids:
        with transaction.atomic():
            for delivery in held.select_for_update().filter(id=id):
                _process(delivery, read, lookup)
    if since := held.filter(id__in=delivery_ids).aggregate(since=Max("held_at"))["since"]:
        now = db.now()
        back_off = pacing.with_jitter(min((now - since).total_seconds() + 1, MAX_LOOKUP_GAP_SECONDS))
        outbox.queue_lookup(thread_id, lookup.retry_at or now + back_off)


def _process(delivery: IncomingDelivery, read: Reader, lookup: Lookup | None) -> None:
    try:
        with transaction.atomic():
            effect = _apply(delivery, read, lookup)
    except (OperationalError, InterfaceError, ConnectorException):
        raise  # it goes on waiting, and is tried again
    except Exception:
        logger.exception("Delivery %s failed", delivery.id)
        effect = Effect(Result.FAILED, "Baton failed while acting on it. The server's log has the cause.")
    if effect.result == Result.WAITING:
        is_news = delivery.result == Result.WAITING
    else:
        is_news = effect.result in TOOK_EFFECT or delivery.result not in TOOK_EFFECT  # a replay hides nothing done
        delivery.processed_at, delivery.held_for, delivery.held_at = Now(), None, None
    if is_news:
        delivery.result, delivery.detail, delivery.issue_id = effect.result, effect.detail, effect.issue_id
    delivery.save(
        update_fields=["result", "detail", "issue", "sender", "sender_login", "processed_at", "held_for", "held_at"]
    )


def _apply(delivery: IncomingDelivery, read: Reader, lookup: Lookup | None) -> Effect:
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
    if isinstance(event, PipelineRun):
        effect = pipelines.take_run(delivery.source, event)
        checked = event.checked and checks.take_delivery(delivery, event.checked)
        return checked if checked and checked.issue_id and not effect.issue_id else effect
    if isinstance(event, Checked):
        return checks.take_delivery(delivery, event)
    _note_sender(delivery, event.sender)
    if isinstance(event, IssueChange):
        return forge_issues.take_change(delivery, event, lookup)
    if isinstance(event, Remark) and event.body.startswith(REPLY_MARK):
        return Effect(Result.IGNORED, "This is Baton's own reply.")
    if isinstance(event, Remark) and event.sender.is_bot:
        return Effect(Result.BOT, "Bots decide nothing.")
    return dispatch.act(delivery, event, lookup)


def _note_sender(delivery: IncomingDelivery, sender: Sender) -> None:
    if sender.login:
        outdated = delivery.source.identities.filter(external_id=sender.id).exclude(login=sender.login)
        # One that has been read before is a replay, and the account may have been renamed since.
        (outdated.filter(login="") if delivery.sender else outdated).update(login=sender.login)
    delivery.sender, delivery.sender_login = sender.id, sender.login


def prune(age: timedelta) -> None:
    """Forget old deliveries, in and out, and pull requests and checks that are no issue's. Nothing that waits goes."""
    cutoff = db.now() - age
    delete_in_batches(IncomingDelivery.objects.filter(created_at__lt=cutoff, processed_at__isnull=False))
    delete_in_batches(OutgoingDelivery.objects.filter(created_at__lt=cutoff, next_attempt_at=None))
    in_use = Issue.objects.alias(key=Lower("revision")).exclude(revision="")
    in_use = in_use.filter(company=OuterRef("company"), key=Lower(OuterRef("revision")))
    delete_in_batches(CheckResult.objects.filter(~Exists(in_use), created_at__lt=cutoff))
    delete_in_batches(MergeGroup.objects.filter(created_at__lt=cutoff))
    delete_in_batches(ForgeThread.objects.filter(seen_at__lt=cutoff, issue=None, links_itself=True))
