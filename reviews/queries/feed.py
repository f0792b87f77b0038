"""The event feed, whose cursor never skips an event.

Ids are drawn before commit and so become visible out of order. An event gets its position only after it has committed,
from one numberer per company at a time, so no position can appear behind one that a reader has seen.
"""

from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet

from reviews import db
from reviews.db.sql import Slot, compiled
from reviews.models import Event

BATCH = 5_000

_NUMBER = """
    UPDATE reviews_event AS event SET position = numbered.position
    FROM (
        SELECT id, row_number() OVER (ORDER BY id)
            + (SELECT coalesce(max(position), 0) FROM reviews_event WHERE company_id = %(company)s) AS position
        FROM reviews_event WHERE company_id = %(company)s AND position IS NULL ORDER BY id LIMIT %(batch)s
    ) AS numbered
    WHERE event.id = numbered.id
"""


@compiled
def _unnumbered(company_id: Slot) -> QuerySet[Event, Any]:
    return Event.objects.filter(company_id=company_id, position=None).order_by("id").values_list("id")[:1]


@compiled
def _after(company_id: Slot, cursor: Slot) -> QuerySet[Event, Any]:
    return Event.objects.filter(company_id=company_id, position__gt=cursor).order_by("position").values_list("id")[:1]


def number_events(company_id: UUID) -> None:
    while _unnumbered.rows(company_id):
        with transaction.atomic(), connection.cursor() as cursor:
            db.lock_names(f"feed:{company_id}")
            cursor.execute(_NUMBER, {"company": company_id, "batch": BATCH})
            if cursor.rowcount < BATCH:
                return


def events_after(company_id: UUID, cursor: int, limit: int) -> list[Event]:
    number_events(company_id)
    # Most waiters find nothing, and should pay little for it.
    if not _after.rows(company_id, cursor):
        return []
    return list(Event.objects.filter(company_id=company_id, position__gt=cursor).order_by("position")[:limit])


def company_events(company_id: UUID) -> QuerySet[Event]:
    """All that had committed when this was called, in order."""
    number_events(company_id)
    return Event.objects.filter(company_id=company_id, position__isnull=False).order_by("position")
