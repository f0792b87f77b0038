"""The event feed, whose cursor never skips an event.

Ids are drawn before commit and so become visible out of order. An event gets its position only after it has committed,
from one numberer per company at a time, so no position can appear behind one that a reader has seen.
"""

from typing import Any
from uuid import UUID

from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet
from psycopg.errors import DiskFull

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


def _number_if_possible(company_id: UUID) -> None:
    """On a full disk, those that have a position can still be read."""
    try:
        number_events(company_id)
    except OperationalError as error:
        if not isinstance(error.__cause__, DiskFull):
            raise


def events_after(company_id: UUID, cursor: int, limit: int) -> list[Event]:
    """Their details are read only when asked for."""
    _number_if_possible(company_id)
    # Most waiters find nothing, and should pay little for it.
    if not _after.rows(company_id, cursor):
        return []
    later = Event.objects.filter(company_id=company_id, position__gt=cursor)
    return list(later.defer("details").order_by("position")[:limit])


def company_events(company_id: UUID) -> QuerySet[Event]:
    """All that had committed when this was called, in order."""
    _number_if_possible(company_id)
    return Event.objects.filter(company_id=company_id, position__isnull=False).order_by("position")
