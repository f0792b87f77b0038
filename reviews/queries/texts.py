"""Reading the long texts of many rows a few at a time, so that a list never holds them all."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from django.db.models import BigIntegerField, Case, F, Func, Model, QuerySet, When
from django.db.models.lookups import LessThanOrEqual

from reviews.db.sql import Row

Item = TypeVar("Item")

# In bytes. Short texts all come with the first query.
SHORT = 2_000
AT_ONCE = 2_000_000


class _Weight(Func):
    """About the most that a value can take in memory, found without reading it."""

    template = (
        "coalesce(pg_column_size(%(expressions)s)::bigint, 0)"
        " * CASE WHEN pg_column_compression(%(expressions)s) IS NULL THEN 1 ELSE 100 END"
    )
    output_field = BigIntegerField()


def each_in_full(rows: QuerySet[Row], *columns: str) -> Iterator[Row]:
    """The rows. Each has these columns until the next is asked for."""
    return with_texts(list(rows.defer(*columns)), lambda row: row, *columns)


def with_texts(items: Sequence[Item], row_of: Callable[[Item], Model], *columns: str) -> Iterator[Item]:
    """The same, for items that each hold a row that was read without these columns."""
    if not items:
        return
    table = QuerySet[Model](type(row_of(items[0])))
    weight = sum((_Weight(column) for column in columns[1:]), _Weight(columns[0]))
    if_short = [Case(When(LessThanOrEqual(weight, SHORT), then=F(column))) for column in columns]
    first = table.filter(pk__in=[row_of(item).pk for item in items]).values_list("pk", weight, *if_short)
    short, weights = {}, {}
    for key, its_weight, *values in first:
        short[key], weights[key] = values, its_weight if its_weight > SHORT else 0
    for some in _portions(items, lambda item: weights.get(row_of(item).pk, 0)):
        long_keys = [key for item in some if weights.get(key := row_of(item).pk)]
        long = {key: values for key, *values in table.filter(pk__in=long_keys).values_list("pk", *columns)}
        for item in some:
            row = row_of(item)
            found: list[Any] | None = long.get(row.pk) or short.get(row.pk)
            if found:  # else it has been deleted since
                vars(row).update(zip(columns, found, strict=True))
                yield item
                for column in columns:
                    delattr(row, column)  # which defers it


def _portions(items: Sequence[Item], weight_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    portion: list[Item] = []
    total = 0
    for item in items:
        if portion and total + weight_of(item) > AT_ONCE:
            yield portion
            portion, total = [], 0
        portion.append(item)
        total += weight_of(item)
    yield portion
