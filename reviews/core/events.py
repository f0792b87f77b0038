"""Writing the event log, and telling waiters to look again."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.dispatch import Signal
from typing_extensions import TypedDict

from reviews.actors import Actor
from reviews.core import notifications, outbox
from reviews.db import sql
from reviews.models import Agent, Company, Event, Issue, Run
from reviews.principals import columns

# Sent inside the transaction, with `events`: saved, and all of one company. Receivers queue jobs and do nothing slow.
published = Signal()


def feed_topic(company_id: UUID) -> str:
    return f"events:{company_id}"


def work_topic(company_id: UUID, agent_id: UUID | None) -> str:
    """The topic for one agent's work, or for work that is unassigned."""
    return f"work:{agent_id}" if agent_id else f"pool:{company_id}"


def event(actor: Actor, action: str, subject: Issue | Run | Agent | Company, **details: Any) -> Event:
    """An unsaved event. Details are named as the API shows them."""
    return Event(
        company_id=subject.id if isinstance(subject, Company) else subject.company_id,
        action=action,
        entity_type=type(subject).__name__.lower(),
        entity_id=subject.id,
        issue_id=subject.id if isinstance(subject, Issue) else None,
        **columns("actor", actor.principal),
        run_id=actor.run_id,
        details=details,
    )


def publish(events: Sequence[Event], topics: Iterable[str] = (), batch: sql.Batch | None = None) -> None:
    """Write events of one company in the caller's transaction, along with its `batch`."""
    if sql.insert_and_ask(events, batch, outbox.HAS_LISTENERS):
        outbox.announce(events)
    if events:
        published.send(sender=Event, events=events)
        topics = [*topics, feed_topic(events[0].company_id)]
    notify(topics)


def record(actor: Actor, action: str, subject: Issue | Run | Agent | Company, **details: Any) -> None:
    publish([event(actor, action, subject, **details)])


def record_for_person(actor: Actor, action: str, user_id: UUID | None, **details: Any) -> None:
    """A login belongs to no one company, so each of the person's hears of it."""
    for company in Company.objects.filter(memberships__user=user_id):
        record(actor, action, company, userId=user_id, **details)


def notify(topics: Iterable[str]) -> None:
    """Wake those who wait on these topics, once the transaction has committed.

    A NOTIFY inside it would make every commit in the cluster queue on one lock.
    """
    if unique := set(topics):
        transaction.on_commit(lambda: notifications.send(unique), robust=True)


class EventShape(TypedDict):
    id: UUID
    companyId: UUID
    action: str
    entityType: str
    entityId: UUID
    actorType: str
    actorId: UUID | None
    agentId: UUID | None
    runId: UUID | None
    details: dict[str, Any]
    createdAt: datetime


def as_json(event: Event) -> EventShape:
    return {
        "id": event.public_id,
        "companyId": event.company_id,
        "action": event.action,
        "entityType": event.entity_type,
        "entityId": event.entity_id,
        "actorType": event.actor.type if event.actor else "system",
        "actorId": event.actor.id if event.actor else None,
        "agentId": event.actor_agent_id,
        "runId": event.run_id,
        "details": event.details,
        "createdAt": event.created_at,
    }


class FeedEntry(EventShape):
    cursor: int | None


def as_feed_entry(event: Event) -> FeedEntry:
    """The form that followers of the feed and subscribers get."""
    return FeedEntry(**as_json(event), cursor=event.position)
