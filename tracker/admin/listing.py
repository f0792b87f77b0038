"""Lists whose cost does not grow with the table: known filters, a fixed order and a capped count."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from django.contrib.admin import ModelAdmin, SimpleListFilter
from django.contrib.admin.views.main import PAGE_VAR, SEARCH_VAR, ChangeList
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, QueryDict
from django.utils.text import capfirst

from reviews import limits
from reviews.actors import Actor
from tracker.admin.access import actor_of
from tracker.admin.cells import words

PER_PAGE = 50
COUNT_AHEAD = 1_000

# By value in the query string: its label, and the rows that it picks.
Options = Mapping[str, tuple[str, Q]]


def pick(name: str, options: Callable[[Actor], Options], *, required: bool = False) -> type[SimpleListFilter]:
    """A filter that takes only the values it offers. A required one starts at its first."""

    class Pick(SimpleListFilter):
        title = parameter_name = name
        is_required = required

        def lookups(self, request: HttpRequest, model_admin: ModelAdmin[Any]) -> list[tuple[str, str]]:
            self.options = options(actor_of(request))
            return [(value, label) for value, (label, _) in self.options.items()]

        def has_output(self) -> bool:
            return True

        def value(self) -> str | None:
            return super().value() or (next(iter(self.options), None) if required else None)

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            if not (value := self.value()):
                return queryset
            return queryset.filter(self.options[value][1]) if value in self.options else queryset.none()

    return Pick


def by_choice(column: str, choices: Iterable[tuple[str, Any]], name: str = "") -> type[SimpleListFilter]:
    options = {
        value: (words(value) if str(label).istitle() else capfirst(str(label)), Q(**{column: value}))
        for value, label in choices
    }
    return pick(name or column, lambda actor: options)


def whole_number(text: str) -> int | None:
    """None unless it fits a bigint column."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def known_parameters(query: QueryDict, filters: Iterable[Any]) -> Any:
    """The stock list would take any other parameter as a lookup, on any column."""
    kept = QueryDict(mutable=True)
    for name in (SEARCH_VAR, *(each.parameter_name for each in filters)):
        if value := query.get(name, "").strip():
            kept[name] = value[: limits.TITLE_LENGTH]
    page = query.get(PAGE_VAR, "")
    if page.isascii() and page.isdigit() and len(page) < 9:
        kept[PAGE_VAR] = str(min(max(int(page), 1), limits.OFFSET // PER_PAGE))
    return kept


class CappedPaginator(Paginator[Any]):
    """Counts only a little way past the page that is asked for."""

    def __init__(self, rows: QuerySet[Any], page: int) -> None:
        super().__init__(rows, PER_PAGE)
        self.rows, self.cap = rows, (page - 1) * PER_PAGE + COUNT_AHEAD

    @cached_property
    def count(self) -> int:
        return self.rows.order_by().values("pk")[: self.cap].count()


class Listing(ChangeList):
    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        return list(self.model_admin.ordering or ())

    def get_results(self, request: HttpRequest) -> None:
        paginator = CappedPaginator(self.queryset, self.page_num)
        page = paginator.get_page(self.page_num)
        self.result_list, self.result_count = page.object_list, paginator.count
        self.page, self.is_capped = page, paginator.count == paginator.cap
        self.previous_url = self.get_query_string({PAGE_VAR: page.number - 1}) if page.has_previous() else ""
        self.next_url = self.get_query_string({PAGE_VAR: page.number + 1}) if page.has_next() else ""
