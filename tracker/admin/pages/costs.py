"""The costs page, and what other pages say of costs."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.text import capfirst

from reviews.models import Agent, Issue
from reviews.queries import costs
from tracker.admin import cells, listing
from tracker.admin.base import table_of
from tracker.client.amounts import cost_of_runs, dollars

ROWS = 100
# By value in the query string: its label, and its length in whole UTC days.
PERIODS = {"1": ("Today", 1), "7": ("Last 7 days", 7), "30": ("Last 30 days", 30), "all": ("All time", None)}
COLUMNS: dict[str, Callable[[costs.Group], object]] = {
    "Cost": lambda group: capfirst(_cost(group.totals)),
    "Input tokens": lambda group: f"{group.totals.tokens_in:,}",
    "Output tokens": lambda group: f"{group.totals.tokens_out:,}",
    "Runs": lambda group: f"{group.totals.runs:,}",
    "Runs without a cost": lambda group: f"{group.totals.runs_without_cost:,}",
}


def _cost(totals: costs.Totals) -> str:
    return cost_of_runs(totals.usd, totals.runs, totals.runs_without_cost)


def in_words(totals: costs.Totals) -> str:
    """Empty if no figure was reported."""
    parts = [_cost(totals)] if totals.runs_without_cost < totals.runs else []
    parts += [f"{totals.tokens:,} tokens"] if totals.tokens else []
    return capfirst(", ".join(parts)) or ""


def usage_in_words(usage: dict[str, Any] | None) -> str:
    """Of `Run.usage`."""
    wordings: dict[str, Callable[[Any], str]] = {
        "costUsd": dollars,
        "inputTokens": "{:,} tokens in".format,
        "outputTokens": "{:,} tokens out".format,
        "model": str,
    }
    return ", ".join(say(usage[name]) for name, say in wordings.items() if usage and usage[name] is not None)


def _name(by: str, group: costs.Group) -> str:
    if not group.name:
        return f"No {by}"
    if by == "agent":
        return cells.who(Agent(id=group.id, name=group.name))
    return cells.link(Issue(identifier=group.name, title=group.title or "")) if by == "issue" else group.name


def costs_view(request: HttpRequest, site: AdminSite) -> HttpResponse:
    asked = request.GET
    companies, company = listing.one_company(request)
    by = asked["by"] if asked.get("by") in costs.GROUPINGS else "agent"
    period = asked["days"] if asked.get("days") in PERIODS else "30"
    context = {
        **site.each_context(request),
        "title": "Costs",
        "about": "What runs have reported, the dearest first. Days are UTC days.",
        "filters": [
            ("by", "Grouping", {each: f"By {each}" for each in costs.GROUPINGS}, by),
            ("days", "Period", {value: label for value, (label, _) in PERIODS.items()}, period),
            ("company", "Company", {each.id: each.name for each in companies}, company and company.id),
        ],
    }
    if company:
        days = PERIODS[period][1]
        since = costs.start_of_day(timezone.now()) - timedelta(days=days - 1) if days else None
        found = costs.breakdown(company.id, by, since, slice(0, ROWS))
        everything = costs.Group(None, None, None, found.total)
        context |= {
            "totals": {name: cell(everything) for name, cell in COLUMNS.items()},
            "table": table_of("", {by.capitalize(): lambda group: _name(by, group), **COLUMNS}, found.groups),
            "has_more": found.has_more,
        }
    return TemplateResponse(request, "desk/costs.html", context)
