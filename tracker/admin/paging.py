"""A long list within a page, a part at a time."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import QueryDict


@dataclass(frozen=True)
class Paged:
    # The parameter that picks the part, and the id of the list's element.
    name: str
    rows: list[Any]
    page: "Page[Any]"
    previous_url: str
    next_url: str


def paged(rows: Any, size: int, name: str, query: QueryDict) -> Paged:
    """`rows` is a list or a queryset. The links keep the page's other lists where they are."""
    page = Paginator(rows, size).get_page(query.get(name))

    def url(number: int) -> str:
        wanted = query.copy()
        wanted.pop("done", None)
        wanted[name] = str(number)
        return f"?{wanted.urlencode()}#{name}" if number in page.paginator.page_range else ""

    return Paged(name, list(page), page, url(page.number - 1), url(page.number + 1))
