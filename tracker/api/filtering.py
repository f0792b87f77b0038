"""Applying a django-filter `FilterSet` to a list."""

from typing import Any

import django_filters
from django.db.models import QuerySet
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

from reviews.db.sql import Row
from tracker.api.inputs import one_of


class Filters(django_filters.FilterSet):  # type: ignore[misc]
    """Filters are declared under their names on the wire."""

    @classmethod
    def narrow(cls, rows: QuerySet[Row], request: Request) -> QuerySet[Row]:
        filters = cls(request.query_params, rows, request=request)
        if not filters.is_valid():
            raise ValidationError({name: list(messages) for name, messages in filters.errors.items()})
        narrowed: QuerySet[Row] = filters.qs
        return narrowed


class AnyOf(django_filters.BaseInFilter, django_filters.ChoiceFilter):  # type: ignore[misc]
    """A comma-separated list of choices."""

    def __init__(self, *arguments: Any, choices: list[tuple[str, str]], **options: Any) -> None:
        super().__init__(*arguments, choices=choices, error_messages=one_of(dict(choices)), **options)

    def filter(self, qs: QuerySet[Any], value: list[str]) -> Any:
        # With one value, an equality lets PostgreSQL read an index in order.
        return qs.filter(**{self.field_name: value[0]}) if value and len(value) == 1 else super().filter(qs, value)
