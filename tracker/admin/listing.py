"""Lists whose cost does not grow with the table: known filters, a fixed order and a capped count."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from django.contrib.admin import ModelAdmin, SimpleListFilter
from django.contrib.admin.views.main import PAGE_VAR, SEARCH_VAR, ChangeList
from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, QueryDict
from django.utils.functional import cached_property
from django.utils.text import capfirst

from reviews import limits
from reviews.actors import Actor
from reviews.models import Company
from reviews.queries.lookups import by_id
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


def one_company(request: HttpRequest) -> tuple[QuerySet[Company], Company | None]:
    """For a page that shows one company at a time: the person's companies, and the one asked for or else the first."""
    companies = Company.objects.filter(id__in=actor_of(request).company_ids).only("name").order_by("created_at")
    asked = request.GET.get("company")
    return companies, by_id(companies, asked, "company") if asked else next(iter(companies), None)


def whole_number(text: str) -> int | None:
    """None unless it fits a bigint column."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def known_parameters(query: QueryDict, filters: Iterable[Any]) -> Any:
    """The stock list would take any other parameter as a lookup, on any column."""
    kept = QueryDict(mutable=True)
    for name in (SEARCH_VAR, *(each.parameter_name for each in filters)):
        if value := query.get(name, "").strip():
            kept[name] = value[: limits.TITLE_LENGTH]
    if PAGE_VAR in query:
        kept[PAGE_VAR] = str(page_number(query))
    return kept


def page_number(query: QueryDict) -> int:
    return min(whole_number(query.get(PAGE_VAR, "")) or 1, limits.OFFSET // PER_PAGE)


class CappedPaginator(Paginator[Any]):
    """Counts only a little way past the page that is asked for."""

    def __init__(self, rows: QuerySet[Any], page: int) -> None:
        super().__init__(rows, PER_PAGE)
        self.rows, self.cap = rows, (page - 1) * PER_PAGE + COUNT_AHEAD

    @cached_property
    def count(self) -> int:
        return self.rows.order_by().values("pk")[: self.cap].count()

    @property
    def is_capped(self) -> bool:
        return self.count == self.cap


def page_of(rows: QuerySet[Any], number: int, parts: Sequence[Q] = ()) -> Page[Any]:
    """An index orders each of the `parts` but not the whole, so the page is picked from the first rows of each."""
    paginator = CappedPaginator(rows, number)
    if len(parts) > 1:
        first, *rest = (rows.filter(part).values("pk")[: number * PER_PAGE] for part in parts)
        paginator.object_list = rows.filter(pk__in=first.union(*rest, all=True)).order_by(*rows.query.order_by, "pk")
    return paginator.get_page(number)


class Listing(ChangeList):
    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        return list(self.model_admin.ordering or ())

    def get_results(self, request: HttpRequest) -> None:
        """The list takes its page from `queryset` with `page_of`."""
