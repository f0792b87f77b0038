"""Which values can go to PostgreSQL as JSON, and be stored just as the ORM would store them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import orjson
from django.contrib.postgres.fields import ArrayField
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

# Matched exactly: a subclass may change a value on its way, as `EncryptedTextField` does.
_STORED_AS_GIVEN = {
    models.BigAutoField,
    models.BigIntegerField,
    models.BooleanField,
    models.CharField,
    models.IntegerField,
    models.PositiveBigIntegerField,
    models.PositiveIntegerField,
    models.PositiveSmallIntegerField,
    models.TextField,
    models.UUIDField,
}


def _is_stored_as_given(field: Any) -> bool:
    kind = type(field)
    if kind in (models.ForeignKey, models.OneToOneField):
        return _is_stored_as_given(field.target_field)
    if kind is ArrayField:
        return _is_stored_as_given(field.base_field)
    if kind is models.DateTimeField:
        return not (field.auto_now or field.auto_now_add)
    if kind is models.JSONField:
        return field.encoder in (None, DjangoJSONEncoder)
    return kind in _STORED_AS_GIVEN


@cache
def plain_columns(model: type[models.Model]) -> frozenset[str]:
    fields = model._meta.concrete_fields
    return frozenset(field.attname for field in fields if field.column == field.attname and _is_stored_as_given(field))


def as_json(rows: Sequence[models.Model], columns: Sequence[str]) -> str | None:
    """These columns of rows of one model, or None if only the ORM knows how to store them."""
    if not plain_columns(type(rows[0])).issuperset(columns):
        return None
    try:
        values = [{column: getattr(row, column) for column in columns} for row in rows]
        return orjson.dumps(values, option=orjson.OPT_UTC_Z).decode()
    except orjson.JSONEncodeError:  # an expression, for one
        return None
