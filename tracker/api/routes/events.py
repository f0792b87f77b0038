"""The event log: as activity, newest first, and as a feed to follow."""

from collections.abc import Iterator
from typing import Any, NotRequired, cast
from uuid import UUID

import django_filters
from django.db.models import Q, QuerySet
from django.urls import path
from rest_framework import serializers

from reviews.core import events
from reviews.core.events import EventShape, FeedEntry
from reviews.models import Company, Event, Issue, Run
from reviews.queries.feed import company_events, events_after
from reviews.queries.history import events_about
from reviews.queries.texts import each_in_full, with_texts
from tracker.api import inputs
from tracker.api.endpoint import LONGEST_SILENCE_SECONDS, Endpoint, Reply, operation
from tracker.api.filtering import Filters
from tracker.server.messages import Wait


class FeedQuery(inputs.Query):
    after = serializers.IntegerField(min_value=0, max_value=2**63 - 1, default=0, help_text="The last cursor seen.")
    limit = inputs.Limit()
    wait_seconds = inputs.wait_seconds()


class ActivityPage(inputs.Page):
    with_cursor = serializers.BooleanField(default=False, help_text="Give each event's place in the feed too.")


class ActivityEntry(EventShape):
    cursor: NotRequired[int]


class ActivityFilters(Filters):
    entityType = django_filters.CharFilter("entity_type")
    entityId = django_filters.UUIDFilter(method="about")
    agentId = django_filters.UUIDFilter("actor_agent_id")
    action = django_filters.CharFilter()

    def about(self, rows: QuerySet[Event], name: str, id: UUID) -> QuerySet[Event]:
        return rows.filter(Q(issue_id=id) | (Q(entity_id=id) & ~Q(entity_type="issue")))


def _listed(rows: QuerySet[Event], query: dict[str, Any]) -> Iterator[EventShape]:
    return map(events.as_json, each_in_full(rows[inputs.page(query)], "details"))


class Feed(Endpoint):
    @operation(query=FeedQuery)
    def get(self, company: Company, query: dict[str, Any]) -> Reply[Iterator[FeedEntry]]:
        """Follow the company's events in order. Following the cursor never skips one."""
        rows = events_after(company.id, query["after"], query["limit"])
        entries = map(events.as_feed_entry, with_texts(rows, lambda row: row, "details"))
        if rows or not query["wait_seconds"]:
            return Reply(entries)
        topics, alike = [events.feed_topic(company.id)], f"{company.id} {query['after']} {query['limit']}"
        wait = Wait(query["wait_seconds"], topics, LONGEST_SILENCE_SECONDS, alike, shared_within=str(company.id))
        return Reply(entries, wait=wait)


class CompanyActivity(Endpoint):
    filterset_class = ActivityFilters
    queryset = Event.objects.none()

    @operation(query=ActivityPage)
    def get(self, company: Company, query: dict[str, Any]) -> Iterator[ActivityEntry]:
        """List the company's events, newest first."""
        rows = ActivityFilters.narrow(company_events(company.id).reverse(), self.request)
        shape = events.as_feed_entry if query["with_cursor"] else events.as_json
        return (cast(ActivityEntry, shape(row)) for row in each_in_full(rows[inputs.page(query)], "details"))


class IssueActivity(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[EventShape]:
        """List the issue's events, newest first."""
        return _listed(Event.objects.filter(events_about(issue.id)).order_by("-id"), query)


class RunEvents(Endpoint):
    @operation(query=inputs.Page)
    def get(self, run: Run, query: dict[str, Any]) -> Iterator[EventShape]:
        """List what happened to the run, oldest first."""
        rows = Event.objects.filter(entity_type="run", entity_id=run.id).order_by("id")
        return _listed(rows, query)


urlpatterns = [
    path("companies/<company>/events", Feed.as_view()),
    path("companies/<company>/activity", CompanyActivity.as_view()),
    path("issues/<issue>/activity", IssueActivity.as_view()),
    path("heartbeat-runs/<run>/events", RunEvents.as_view()),
]
