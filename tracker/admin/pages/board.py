"""The board: a company's open issues by stage, and whom each waits for."""

from dataclasses import dataclass
from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import Truncator

from reviews.models import Company, Issue, StageType, Status, WaitReason
from reviews.models.waits import NEEDS_PERSON, STUCK
from reviews.queries import board
from reviews.queries.history import names_in
from reviews.queries.issues import Snapshot
from reviews.queries.waits import Waiting, wait_in
from tracker.admin import cells, listing

# The others show only when they hold something.
ALWAYS_SHOWN = (Status.TODO, Status.IN_PROGRESS, StageType.REVIEW)
WAITS_FOR_ISSUES = (WaitReason.BLOCKERS, WaitReason.CHILDREN)


@dataclass(frozen=True)
class Card:
    issue: Issue
    wait: Waiting
    # Whom or what it waits for. Empty if the reason says it all.
    awaited: str
    tone: str


def _awaited(wait: Waiting, names: dict[str, str]) -> str:
    if id := wait.agent_id or wait.user_id:
        return cells.badge(names.get(str(id), "A former member"), "agent" if wait.agent_id else "user")
    if wait.reason in WAITS_FOR_ISSUES:
        return Truncator(wait.detail).chars(40)
    return "Any agent" if wait.reason == WaitReason.OFFERED else ""


def _cards(snapshots: list[Snapshot], names: dict[str, str]) -> list[Card]:
    """An issue that was closed while the board was read has no wait."""
    waits = [(each.issue, wait) for each in snapshots if (wait := wait_in(each))]
    tones = dict.fromkeys(NEEDS_PERSON, "wait") | dict.fromkeys(STUCK, "bad")
    return [Card(issue, wait, _awaited(wait, names), tones.get(wait.reason, "")) for issue, wait in waits]


def _columns(company: Company) -> list[dict[str, Any]]:
    names = names_in(company.id)
    return [
        {
            "column": column,
            "cards": _cards(column.issues, names),
            "url": f"{cells.list_url(Issue)}?company={company.id}&status={column.name}",
        }
        for column in board.columns(company.id)
        if column.count or column.is_capped or column.name in ALWAYS_SHOWN
    ]


def board_view(request: HttpRequest, site: AdminSite) -> HttpResponse:
    companies, company = listing.one_company(request)
    context = {
        **site.each_context(request),
        "title": "Board",
        "about": "Open issues by stage, and whom each waits for.",
        "companies": companies,
        "company": company,
        "columns": company and _columns(company),
        "window": board.WINDOW,
    }
    return TemplateResponse(request, "desk/board.html", context)
