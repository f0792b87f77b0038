"""Field shapes that many models share."""

import uuid
from decimal import Decimal
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from reviews import limits


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        abstract = True


# A plain reference. Nothing it points to is ever deleted, so it needs no reverse accessor and no index of its own.
REFERENCE: dict[str, Any] = {"on_delete": models.PROTECT, "related_name": "+", "db_index": False}


def uuid_list() -> "ArrayField[list[uuid.UUID], list[uuid.UUID]]":
    return ArrayField(models.UUIDField(), default=list, blank=True)


def text_list() -> "ArrayField[list[str], list[str]]":
    return ArrayField(models.TextField(), default=list, blank=True)


def dollars() -> "models.DecimalField[Decimal | None, Decimal | None]":
    digits = len(str(limits.USD)) + limits.USD_PLACES
    return models.DecimalField(max_digits=digits, decimal_places=limits.USD_PLACES, null=True, blank=True)


def nobody(role: str) -> Q:
    return Q(**{f"{role}_agent__isnull": True, f"{role}_user__isnull": True})


def at_most_one(role: str) -> Q:
    """The role is held by an agent or by a person, never both."""
    return Q(**{f"{role}_agent__isnull": True}) | Q(**{f"{role}_user__isnull": True})


def exactly_one(role: str) -> Q:
    return at_most_one(role) & ~nobody(role)


def with_company_word(words: models.Expression) -> models.Func:
    """A search vector, and the row's company as one more word. It begins with a space, so no text yields it."""
    # A new index also reads old versions of rows, from before a migration filled in their company.
    company = models.Func("company_id", template="array_to_tsvector(ARRAY[' ' || coalesce(%(expressions)s::text, '')])")
    # In the order in which a migration writes them, or Django would see a change.
    joined = {"arg_joiner": " || ", "template": "(%(expressions)s)"}
    return models.Func(words, company, output_field=SearchVectorField(), **joined)
