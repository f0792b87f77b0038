"""Comments on an issue."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q
from django.urls import path
from rest_framework import serializers

from reviews import limits
from reviews.actions.comments import add_comment
from reviews.models import Issue
from reviews.queries.lookups import by_id
from reviews.queries.texts import each_in_full
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.shapes import comments as shapes


class NewComment(inputs.Body):
    ignored = ("resume", "interrupt")

    body = inputs.Text(limits.TEXT_LENGTH)
    opening_id = inputs.optional_id()
    revision = inputs.Text(limits.REVISION_LENGTH, required=False, allow_null=True)
    reopen = serializers.BooleanField(required=False)


class CommentPage(inputs.Page):
    order = inputs.Choice(["asc", "desc"], default="desc")
    after = inputs.Id(required=False, help_text="Start after this comment, in the order asked for.")
    after_comment_id = inputs.Id(required=False, help_text="The same as `after`.")


class Comments(Endpoint):
    @operation(query=CommentPage)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[shapes.CommentShape]:
        """List comments, newest first."""
        sign, beyond = ("-", "lt") if query["order"] == "desc" else ("", "gt")
        rows = issue.comments.order_by(f"{sign}created_at", f"{sign}id")
        if after := query.get("after") or query.get("after_comment_id"):
            last = by_id(issue.comments.only("created_at", "issue_id"), after, "comment")
            tied = Q(created_at=last.created_at, **{f"id__{beyond}": last.id})
            rows = rows.filter(Q(**{f"created_at__{beyond}": last.created_at}) | tied)
        return (shapes.comment(row, issue.company_id) for row in each_in_full(rows[inputs.page(query)], "body"))

    @operation(201, body=NewComment)
    def post(self, issue: Issue, body: dict[str, Any]) -> shapes.NewCommentShape:
        """Add a comment. A verdict in it decides the pending stage, and `verdict` says what happened."""
        comment, verdict = add_comment(self.actor, issue, **body, client_request_id=self.client_request_id)
        return shapes.new_comment(comment, issue.company_id, verdict)


class OneComment(Endpoint):
    @operation()
    def get(self, issue: Issue, comment: str) -> shapes.CommentShape:
        """Read a comment."""
        return shapes.comment(by_id(issue.comments.all(), comment, "comment"), issue.company_id)


urlpatterns = [
    path("issues/<issue>/comments", Comments.as_view()),
    path("issues/<issue>/comments/<comment>", OneComment.as_view()),
]
