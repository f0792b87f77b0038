"""A document's page, which compares any two of its revisions."""

from typing import Any

from django.http import QueryDict
from django.utils.html import format_html

from reviews.models import Document, DocumentRevision
from reviews.refusals import invalid
from tracker.admin import cells
from tracker.admin.base import RELATED_ROWS, table_of
from tracker.admin.diffs import diff
from tracker.admin.listing import whole_number
from tracker.admin.markdown import Renderer
from tracker.admin.paging import paged

# Of a diff, at a time.
LINES = 2_000


def context(document: Document, query: QueryDict) -> dict[str, Any]:
    """Shows the revision `to`, by default the latest, against `from`, by default the one before it."""
    shown = _revision(document, query, "to") or document.latest
    earlier = _revision(document, query, "from") or document.revisions.filter(number=shown.number - 1).first()
    rows = document.revisions.select_related("author_agent", "author_user").defer("body").order_by("-number")
    revisions, page = paged(rows, RELATED_ROWS, "revisions", query), cells.url_of(document)
    columns: dict[str, Any] = {
        "Revision": lambda revision: format_html('<a href="{0}?to={1}">{1}</a>', page, revision.number),
        "Summary": lambda revision: revision.change_summary,
        "By": lambda revision: cells.who(revision.author_agent, revision.author_user),
        "Written": lambda revision: cells.when(revision.created_at),
    }
    return {
        "shown": shown,
        "earlier": earlier,
        "texts_differ": earlier and earlier.body != shown.body,
        "lines": paged(diff(earlier.body, shown.body) if earlier else [], LINES, "lines", query),
        "body": Renderer()(shown.body),
        "revisions": revisions,
        "table": table_of("Revisions", columns, revisions.rows),
    }


def _revision(document: Document, query: QueryDict, name: str) -> DocumentRevision | None:
    if not (text := query.get(name, "")):
        return None
    number, last = whole_number(text), document.latest.number
    if not number or number > last:
        raise invalid(name, f"This document's revisions are numbered from 1 to {last}.")
    return document.revisions.get(number=number)
