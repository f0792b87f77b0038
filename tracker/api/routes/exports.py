"""All of a company's issues and comments, with people by name. `baton export` reads them."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actors import Actor
from reviews.models import Company
from reviews.principals import Principal
from reviews.queries import exporting
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


def _number(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0, **options)


class ExportedIssuePage(inputs.Query):
    after = _number(help_text="The last issueNumber seen.")
    limit = inputs.Limit()


class ExportedCommentPage(inputs.Query):
    first = _number(help_text="The first issueNumber.")
    last = _number(help_text=f"The last, of {limits.PAGE} at most.")
    after_id = inputs.Id(required=False, help_text="The last comment seen.")
    limit = inputs.Limit()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["last"] - attrs["first"] >= limits.PAGE:
            raise serializers.ValidationError(f"From first to last may be {limits.PAGE} issues at most.")
        return attrs


class ExportedLink(TypedDict):
    key: str
    identifier: str


class ExportedIssue(ExportedLink):
    id: UUID
    issueNumber: int
    externalId: str | None
    url: str | None
    title: str
    description: str
    status: str
    priority: str
    labels: list[str]
    parent: ExportedLink | None
    blockedBy: list[ExportedLink]
    assignee: list[str]
    creator: list[str]
    createdAt: datetime
    updatedAt: datetime
    closedAt: datetime | None


class ExportedComment(TypedDict):
    id: UUID
    issueId: UUID
    key: str
    body: str
    author: list[str]
    createdAt: datetime


def _namer(actor: Actor, company: Company) -> Callable[[Principal | None], list[str]]:
    names = exporting.names_by_id(company.id, with_addresses=actor.is_admin_of(company.id))
    return lambda who: names.get(who.id, ["a former member"]) if who else []


def _link(other: exporting.Named) -> ExportedLink:
    return {"key": other.key, "identifier": other.identifier}


def _issue(row: exporting.Exported, named: Callable[[Principal | None], list[str]]) -> ExportedIssue:
    issue = row.issue
    return {
        "id": issue.id,
        "key": row.key,
        "identifier": issue.identifier,
        "issueNumber": issue.number,
        "externalId": issue.external_id or None,
        "url": row.url or None,
        "title": issue.title,
        "description": issue.description,
        "status": issue.status,
        "priority": issue.priority,
        "labels": issue.labels,
        "parent": _link(row.parent) if row.parent else None,
        "blockedBy": [_link(other) for other in row.blockers],
        "assignee": named(issue.assignee),
        "creator": named(issue.creator),
        "createdAt": issue.created_at,
        "updatedAt": issue.updated_at,
        "closedAt": issue.completed_at or issue.cancelled_at,
    }


class ExportIssues(Endpoint):
    @operation(query=ExportedIssuePage)
    def get(self, company: Company, query: dict[str, Any]) -> Iterator[ExportedIssue]:
        """List issues for an export, oldest first."""
        named = _namer(self.actor, company)
        return (_issue(row, named) for row in exporting.issues_after(company.id, query["after"], query["limit"]))


class ExportComments(Endpoint):
    @operation(query=ExportedCommentPage)
    def get(self, company: Company, query: dict[str, Any]) -> Iterator[ExportedComment]:
        """List the comments of a range of issues, for an export."""
        named = _namer(self.actor, company)
        rows = exporting.comments_of(company.id, query["first"], query["last"], query.get("after_id"), query["limit"])
        return (
            {
                "id": row.id,
                "issueId": row.issue_id,
                "key": exporting.comment_key(row),
                "body": row.body,
                "author": named(row.author) or ["Baton"],
                "createdAt": row.created_at,
            }
            for row in rows
        )


urlpatterns = [
    path("companies/<company>/export/issues", ExportIssues.as_view()),
    path("companies/<company>/export/comments", ExportComments.as_view()),
]
