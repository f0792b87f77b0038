"""Queues what the outside world must hear of, in the transaction that made it so. tracker/jobs/ does the telling."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from uuid import UUID

from procrastinate.contrib.django import app

from reviews.db import sql
from reviews.models import Event
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from reviews.queues import DELIVERIES, INCOMING, PUT_OFF, SUBSCRIPTIONS

SEND_ALL = "subscriptions.send_all"

# Asked of each event as it is inserted.
HAS_LISTENERS = """
    EXISTS (SELECT FROM reviews_subscription WHERE company_id = reviews_event.company_id AND enabled)
    OR EXISTS (SELECT FROM reviews_forgethread WHERE issue_id = reviews_event.issue_id)
"""
# KEY SHARE, which writers share, keeps a subscription from being deleted under its new deliveries.
_LISTENERS = """
    SELECT id, events, false, false, NULL::uuid
    FROM (SELECT id, events FROM reviews_subscription WHERE company_id = %s AND enabled FOR KEY SHARE) AS subscription
    UNION ALL
    SELECT id, NULL, source_id IS NOT NULL, head <> told_head, taken_as_id
    FROM reviews_forgethread WHERE issue_id = ANY(%s::uuid[])
"""
_END_BACK_OFF = """
    UPDATE procrastinate_jobs SET scheduled_at = NULL WHERE id IN (
        SELECT id FROM procrastinate_jobs WHERE lock = %s AND status = 'todo' AND scheduled_at IS NOT NULL
        FOR NO KEY UPDATE SKIP LOCKED
    )
"""
_NEXT_IN_TURN = "SELECT id FROM procrastinate_jobs WHERE lock = %s AND status = 'todo' LIMIT 1"
_DROP_SENDING = """
    DELETE FROM procrastinate_jobs WHERE id IN (
        SELECT id FROM procrastinate_jobs
        WHERE queue_name = %s AND status = 'todo' AND scheduled_at IS NULL AND args ->> 'company_id' = %s
        FOR UPDATE SKIP LOCKED
    )
"""


def announce(events: Sequence[Event], **_: object) -> None:
    moved = {event.issue_id for event in events if event.issue_id and event.action != "issue.comment_added"}
    listeners = sql.rows(_LISTENERS, [events[0].company_id, list(moved)])
    owed = [
        OutgoingDelivery(subscription_id=id, event=event)
        for id, patterns, *_ in listeners
        if patterns is not None
        for event in events
        if not patterns or any(fnmatchcase(event.action, pattern) for pattern in patterns)
    ]
    if owed:
        OutgoingDelivery.objects.bulk_create(owed)
        queue_company_sending([events[0].company_id])
    completed = {event.issue_id for event in events if event.action == "issue.completed"}
    for thread_id, _, has_source, is_ahead_of_issue, taken_as_id in listeners:
        if taken_as_id in completed:
            queue_closing(thread_id)
        if has_source:
            queue_status(thread_id)
        if is_ahead_of_issue:
            app.configure_task("forges.catch_up", queue=INCOMING).defer(thread_id=str(thread_id))


def queue_sending(subscription_ids: Iterable[UUID], at: datetime | None = None) -> None:
    owners = Subscription.objects.filter(id__in=subscription_ids).values_list("company_id", flat=True)
    queue_company_sending(owners.distinct(), at)


def queue_company_sending(company_ids: Iterable[UUID], at: datetime | None = None) -> None:
    """Send whatever is due to these companies' subscribers."""
    for id in company_ids:
        if at:
            _queue_in_turn(SEND_ALL, f"send:{id}:{at.timestamp()}", at, SUBSCRIPTIONS, company_id=str(id))
        else:
            app.configure_task(SEND_ALL, queue=SUBSCRIPTIONS).defer(company_id=str(id))


def drop_queued_sending(company_id: UUID) -> None:
    """For a sender that is about to look, and so will do the work of all these jobs."""
    sql.execute(_DROP_SENDING, [SUBSCRIPTIONS, str(company_id)])


def queue_processing(source_id: UUID) -> None:
    app.configure_task("forges.process", queue=INCOMING).defer(source_id=str(source_id))


def queue_status(thread_id: UUID) -> None:
    """Bring up to date every commit whose status depends on this pull request."""
    _queue_in_turn("forges.show_status", f"status:{thread_id}", None, thread_id=str(thread_id))


def queue_commit_status(company_id: UUID, commit: str, at: datetime | None = None) -> None:
    # One at a time for a commit, so that an older status never lands after a newer one.
    lock = f"status:{company_id}:{commit}"
    _queue_in_turn("forges.show_commit_status", lock, at, company_id=str(company_id), commit=commit)


def queue_lookup(thread_id: UUID, at: datetime | None = None) -> None:
    _queue_in_turn("forges.look_up", f"lookup:{thread_id}", at, thread_id=str(thread_id))


def queue_reconciling(source_id: UUID, at: datetime) -> None:
    _queue_in_turn("forges.reconcile", f"reconcile:{source_id}", at, source_id=str(source_id))


def queue_following(issue_id: UUID, at: datetime | None = None) -> None:
    """Read what a check or merge stage waits for from the forge, and merge if that is due."""
    _queue_in_turn("forges.follow", f"follow:{issue_id}", at, issue_id=str(issue_id))


def queue_following_all(issue_ids: Iterable[UUID]) -> None:
    """In one statement, however many."""
    jobs = [
        app.configure_task("forges.follow", queue=DELIVERIES, lock=f"follow:{id}").make_new_job(issue_id=str(id))
        for id in issue_ids
    ]
    if jobs:
        app.job_manager.batch_defer_jobs(jobs)


def queue_settling(company_id: UUID, revision: str) -> None:
    app.configure_task("forges.settle_checks", queue=INCOMING).defer(company_id=str(company_id), revision=revision)


def queue_change_reading(thread_id: UUID, at: datetime | None = None, tries: int = 0) -> None:
    _queue_in_turn("forges.read_change", f"change:{thread_id}", at, thread_id=str(thread_id), tries=tries)


def queue_comment_reading(thread_id: UUID, at: datetime | None = None) -> None:
    _queue_in_turn("forges.read_comments", f"comments:{thread_id}", at, thread_id=str(thread_id))


def queue_findings(issue_id: UUID, at: datetime | None = None) -> None:
    _queue_in_turn("forges.post_findings", f"findings:{issue_id}", at, issue_id=str(issue_id))


def queue_opening(order_id: UUID, at: datetime | None = None) -> None:
    _queue_in_turn("forges.open_pull_request", f"order:{order_id}", at, order_id=str(order_id))


def queue_closing(thread_id: UUID, at: datetime | None = None) -> None:
    _queue_in_turn("forges.close_issue", f"close:{thread_id}", at, thread_id=str(thread_id))


def queue_reply(thread_id: UUID, delivery_id: UUID, text: str, at: datetime | None = None) -> None:
    task = app.configure_task("forges.reply", queue=DELIVERIES, schedule_at=at, priority=PUT_OFF if at else 0)
    task.defer(thread_id=str(thread_id), delivery_id=str(delivery_id), text=text)


def _queue_in_turn(
    name: str, lock: str, at: datetime | None, queue: str = DELIVERIES, /, **arguments: str | int
) -> None:
    """Jobs with one lock do the same work, one at a time. One with a time is dropped if another waits."""
    if at is None:
        sql.execute(_END_BACK_OFF, [lock])  # a job that waits to retry would hold this one up
    elif sql.rows(_NEXT_IN_TURN, [lock]):
        return
    app.configure_task(name, queue=queue, lock=lock, schedule_at=at, priority=PUT_OFF if at else 0).defer(**arguments)
