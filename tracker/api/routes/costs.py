"""Totals of what runs have used."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews.models import Company
from reviews.queries import costs
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class CostsQuery(inputs.Page):
    since = serializers.DateTimeField(required=False, help_text="A time, or a date in UTC. By default, all of time.")
    by = inputs.Choice(costs.GROUPINGS, default="agent")


class CostTotals(TypedDict):
    runs: int
    runsWithoutCost: int
    inputTokens: int
    outputTokens: int
    costUsd: float


class CostGroup(CostTotals):
    id: UUID | None
    name: str | None
    title: str | None


class CostsShape(TypedDict):
    by: str
    since: datetime | None
    total: CostTotals
    groups: list[CostGroup]
    hasMore: bool


def _totals(totals: costs.Totals) -> CostTotals:
    return {
        "runs": totals.runs,
        "runsWithoutCost": totals.runs_without_cost,
        "inputTokens": totals.tokens_in,
        "outputTokens": totals.tokens_out,
        "costUsd": float(totals.usd),
    }


def _group(group: costs.Group) -> CostGroup:
    return {"id": group.id, "name": group.name, "title": group.title, **_totals(group.totals)}


class CompanyCosts(Endpoint):
    @operation(query=CostsQuery)
    def get(self, company: Company, query: dict[str, Any]) -> CostsShape:
        """Total what runs have used by agent, issue or model, the dearest first. `total` covers every page."""
        found = costs.breakdown(company.id, query["by"], query.get("since"), inputs.page(query))
        return {
            "by": query["by"],
            "since": query.get("since"),
            "total": _totals(found.total),
            "groups": [_group(group) for group in found.groups],
            "hasMore": found.has_more,
        }


urlpatterns = [path("companies/<company>/costs", CompanyCosts.as_view())]
