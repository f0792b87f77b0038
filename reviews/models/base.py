"""Field shapes that many models share."""

import uuid
from collections.abc import Collection
from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.base import ModelState
from django.db.models.functions import Now


class QuickToLoad(models.Model):
    """Loads without `__init__`, whose signals and setters take longer than reading the row did."""

    class Meta:
        abstract = True

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any]) -> Self:
        row, state = cls.__new__(cls), ModelState()
        state.db, state.adding = db, False
        vars(row).update(zip(field_names, values, strict=True), _state=state)
        return row


class Record(QuickToLoad):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        abstract = True


# A plain reference. Nothing it points to is ever deleted, so it needs no reverse accessor and no index of its own.
REFERENCE: dict[str, Any] = {"on_delete": models.PROTECT, "related_name": "+", "db_index": False}


def uuid_list() -> "ArrayField[list[uuid.UUID], list[uuid.UUID]]":
    return ArrayField(models.UUIDField(), default=list, blank=True)


def nobody(role: str) -> Q:
    return Q(**{f"{role}_agent__isnull": True, f"{role}_user__isnull": True})


def at_most_one(role: str) -> Q:
    """The role is held by an agent or by a person, never both."""
    return Q(**{f"{role}_agent__isnull": True}) | Q(**{f"{role}_user__isnull": True})


def exactly_one(role: str) -> Q:
    return at_most_one(role) & ~nobody(role)
