"""The pull requests and forge issues that are linked to an issue."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions import links
from reviews.models import Issue
from reviews.models.forges import ForgeThread
from reviews.queries.lookups import by_id
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class NewLink(inputs.Body):
    url = inputs.Text(limits.URL_LENGTH, help_text="Of a pull request, merge request or forge issue.")


class LinkShape(TypedDict):
    id: UUID
    issueId: UUID | None
    url: str
    head: str | None
    target: str | None
    state: str
    commitStatus: str | None
    statusError: str | None
    closesWhenDone: bool
    closeError: str | None
    createdAt: datetime | None


def shape(row: ForgeThread) -> LinkShape:
    return {
        "id": row.id,
        "issueId": row.issue_id,
        "url": row.url,
        "head": row.head or None,
        "target": row.target or None,
        "state": row.state,
        "commitStatus": row.shown_status["state"] if row.shown_status else None,
        "statusError": row.status_error or None,
        "closesWhenDone": row.closes_when_done,
        "closeError": row.why_not_closed or None,
        "createdAt": row.linked_at,
    }


class Links(Endpoint):
    @operation()
    def get(self, issue: Issue) -> list[LinkShape]:
        """List the issue's links, oldest first."""
        return [shape(row) for row in issue.links.order_by("linked_at")]

    @operation(201, body=NewLink)
    def post(self, issue: Issue, body: dict[str, Any]) -> LinkShape:
        """Link a pull request, so that its comments, reviews and pushes reach the issue."""
        return shape(links.link(self.actor, issue, body["url"]))


class Link(Endpoint):
    @operation()
    def delete(self, issue: Issue, link: str) -> None:
        """Remove a link. The pull request will not link itself again."""
        links.unlink(self.actor, issue, by_id(issue.links.all(), link, "link").id)


urlpatterns = [path("issues/<issue>/links", Links.as_view()), path("issues/<issue>/links/<link>", Link.as_view())]
