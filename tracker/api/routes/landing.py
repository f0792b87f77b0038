"""An issue's check results, its requests that Baton open a pull request, and a runner's merge."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.merges import abandon_merge, begin_merge
from reviews.actions.pull_requests import order_pull_request
from reviews.models import Issue
from reviews.models.landing import MERGE_CALL_TIME, PullRequestOrder
from reviews.queries.checks import latest_results
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class CheckQuery(inputs.Page):
    revision = serializers.CharField(
        max_length=limits.REVISION_LENGTH, required=False, help_text="The issue's, by default."
    )


class NewOrder(inputs.Body):
    repository = inputs.Text(limits.REVISION_LENGTH, help_text="Such as acme/shop.")
    branch = inputs.Text(limits.REVISION_LENGTH, help_text="It must have been pushed.")
    base = inputs.OptionalText(limits.REVISION_LENGTH, help_text="The repository's default branch, by default.")
    webhook_source = inputs.OptionalText(limits.NAME_LENGTH, source="source", help_text="Its name or id, if needed.")


class NewMerge(inputs.Body):
    opening_id = inputs.Id()
    commit = inputs.Text(64, help_text="The whole id of the revision's commit.")
    target = inputs.Text(limits.REVISION_LENGTH, help_text="The branch that is about to move.")


class MergeShape(TypedDict):
    protectedSeconds: float


class CheckShape(TypedDict):
    name: str
    revision: str
    state: str
    url: str | None
    summary: str | None
    reportedAt: datetime


class OrderShape(TypedDict):
    id: UUID
    repository: str
    branch: str
    base: str | None
    state: str
    url: str | None
    error: str | None
    createdAt: datetime


def order_shape(row: PullRequestOrder) -> OrderShape:
    return {
        "id": row.id,
        "repository": row.repository,
        "branch": row.branch,
        "base": row.base or None,
        "state": row.state,
        "url": row.url or None,
        "error": row.error or None,
        "createdAt": row.created_at,
    }


class Checks(Endpoint):
    @operation(query=CheckQuery)
    def get(self, issue: Issue, query: dict[str, Any]) -> list[CheckShape]:
        """List the latest result of each check that counts for the revision, by name."""
        issue = Issue.objects.only("company", "revision", "author_ids", "reviser_ids").get(id=issue.id)
        return [
            {
                "name": row.name,
                "revision": row.revision,
                "state": row.state,
                "url": row.url or None,
                "summary": row.summary or None,
                "reportedAt": row.reported_at,
            }
            for row in latest_results(issue, query.get("revision", issue.revision))[inputs.page(query)]
        ]


class PullRequests(Endpoint):
    @operation()
    def get(self, issue: Issue) -> list[OrderShape]:
        """List the pull requests that Baton was asked to open, and what came of each."""
        return [order_shape(row) for row in issue.orders.order_by("created_at")]

    @operation(202, body=NewOrder)
    def post(self, issue: Issue, body: dict[str, Any]) -> OrderShape:
        """Have Baton open a pull request for a branch, and link it. One that is open already is only linked."""
        return order_shape(order_pull_request(self.actor, issue, **body))


class RunnersMerge(Endpoint):
    @operation(body=NewMerge)
    def put(self, issue: Issue, body: dict[str, Any]) -> MergeShape:
        """As the run that holds the merge stage, say that the target is moving. For a while, nobody can stop that."""
        begin_merge(self.actor, issue, **body)
        return {"protectedSeconds": MERGE_CALL_TIME.total_seconds()}

    @operation(204)
    def delete(self, issue: Issue) -> None:
        """Say that the target has not moved after all."""
        abandon_merge(self.actor, issue)


urlpatterns = [
    path("issues/<issue>/merge", RunnersMerge.as_view()),
    path("issues/<issue>/checks", Checks.as_view()),
    path("issues/<issue>/pull-requests", PullRequests.as_view()),
]
