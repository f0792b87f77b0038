"""Queues what the outside world must hear of, in the transaction that made it so. tracker/jobs/ does the telling."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from uuid import UUID

from django.dispatch import receiver
from procrastinate.contrib.django import app

from reviews import sql
from reviews.events import published
from reviews.models import Event
from reviews.models.subscriptions import OutgoingDelivery

DELIVERIES, INCOMING = "deliveries", "incoming"  # queues; only the first waits on the network

# Every write pays for this, so it is one statement of two index probes, and skips the ORM.
# KEY SHARE, which writers share, keeps a subscription from being deleted under its new deliveries.
_LISTENERS = """
    SELECT id, events, false, false
    FROM (SELECT id, events FROM reviews_subscription WHERE company_id = %s AND enabled FOR KEY SHARE) AS subscription
    UNION ALL
    SELECT id, NULL, source_id IS NOT NULL, head <> told_head FROM reviews_forgethread WHERE issue_id = ANY(%s::uuid[])
"""
_END_BACK_OFF = """
    UPDATE procrastinate_jobs SET scheduled_at = NULL WHERE id IN (
        SELECT id FROM procrastinate_jobs WHERE lock = %s AND status = 'todo' AND scheduled_at IS NOT NULL
        FOR NO KEY UPDATE SKIP LOCKED
    )
"""


@receiver(published)
def announce(events: Sequence[Event], **_: object) -> None:
    moved = {event.issue_id for event in events if event.issue_id and event.action != "issue.comment_added"}
    listeners = sql.rows(_LISTENERS, [events[0].company_id, list(moved)])
    owed = [
        OutgoingDelivery(subscription_id=id, event=event)
        for id, patterns, _, _ in listeners
        if patterns is not None
        for event in events
        if not patterns or any(fnmatchcase(event.action, pattern) for pattern in patterns)
    ]
    if owed:
        OutgoingDelivery.objects.bulk_create(owed)
        queue_sending({delivery.subscription_id for delivery in owed})
    for thread_id, _, has_source, is_ahead_of_issue in listeners:
        if has_source:
            queue_status(thread_id)
        if is_ahead_of_issue:
            app.configure_task("forges.catch_up", queue=INCOMING).defer(thread_id=str(thread_id))


def queue_sending(subscription_ids: Iterable[UUID], at: datetime | None = None) -> None:
    if arguments := [{"subscription_id": str(id)} for id in subscription_ids]:
        app.configure_task("subscriptions.send", queue=DELIVERIES, schedule_at=at).batch_defer(*arguments)  # type: ignore[arg-type]


def queue_processing(source_id: UUID) -> None:
    app.configure_task("forges.process", queue=INCOMING).defer(source_id=str(source_id))


def queue_status(thread_id: UUID) -> None:
    # One at a time for a pull request, so that an older status never lands after a newer one.
    lock = f"status:{thread_id}"
    sql.execute(_END_BACK_OFF, [lock])  # a job that waits to retry would hold this one up
    app.configure_task("forges.show_status", queue=DELIVERIES, lock=lock).defer(thread_id=str(thread_id))


def queue_reply(thread_id: UUID, delivery_id: UUID, text: str) -> None:
    task = app.configure_task("forges.reply", queue=DELIVERIES)
    task.defer(thread_id=str(thread_id), delivery_id=str(delivery_id), text=text)
