"""Findings: remarks that stay open until a reviewer resolves them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.changes import add_finding, reply_to_finding
from reviews.models import Issue
from reviews.models.changes import Finding, FindingReply
from reviews.queries.lookups import by_id
from reviews.stages.findings import Draft
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class FindingFields(inputs.Input):
    body = inputs.Text(limits.FINDING_LENGTH)
    path = inputs.OptionalText(limits.PATH_LENGTH)
    line = serializers.IntegerField(min_value=1, max_value=limits.LINE, required=False, allow_null=True)
    side = inputs.Choice(["new", "old"], required=False, help_text="old: the line is one that the change removes.")
    blocking = serializers.BooleanField(required=False, allow_null=True)


def _draft(given: dict[str, Any]) -> Draft:
    is_old = given.pop("side", "new") == "old"
    return Draft.typed(on_old_side=is_old, **given)


class FindingInput(FindingFields):
    def validate(self, attrs: dict[str, Any]) -> Draft:
        return _draft(attrs)


class NewFinding(FindingFields, inputs.Body):
    revision = inputs.OptionalText(limits.REVISION_LENGTH, help_text="Refuse if the issue is at another.")
    opening_id = inputs.optional_id(help_text="Refuse if this opening has closed.")


class NewReply(inputs.Body):
    body = inputs.Text(limits.FINDING_LENGTH)


class FindingQuery(inputs.Page):
    status = inputs.Choice(["open", "resolved"], required=False)


class ReplyShape(TypedDict):
    id: UUID
    findingId: UUID
    body: str
    authorAgentId: UUID | None
    authorUserId: UUID | None
    createdAt: datetime


class FindingShape(TypedDict):
    id: UUID
    issueId: UUID
    path: str | None
    line: int | None
    side: str
    body: str
    blocking: bool
    revision: str | None
    status: str
    stageId: UUID | None
    decisionId: UUID | None
    authorAgentId: UUID | None
    authorUserId: UUID | None
    resolvedByDecisionId: UUID | None
    postedAt: datetime | None
    createdAt: datetime
    replies: list[ReplyShape]


def reply_shape(row: FindingReply) -> ReplyShape:
    return {
        "id": row.id,
        "findingId": row.finding_id,
        "body": row.body,
        "authorAgentId": row.author_agent_id,
        "authorUserId": row.author_user_id,
        "createdAt": row.created_at,
    }


def shape(row: Finding) -> FindingShape:
    return {
        "id": row.id,
        "issueId": row.issue_id,
        "path": row.path or None,
        "line": row.line,
        "side": "old" if row.on_old_side else "new",
        "body": row.body,
        "blocking": row.blocking,
        "revision": row.revision or None,
        "status": row.status,
        "stageId": row.stage_id,
        "decisionId": row.decision_id,
        "authorAgentId": row.author_agent_id,
        "authorUserId": row.author_user_id,
        "resolvedByDecisionId": row.resolved_by_id,
        "postedAt": row.posted_at,
        "createdAt": row.created_at,
        "replies": [reply_shape(reply) for reply in row.replies.all()],
    }


class Findings(Endpoint):
    @operation(query=FindingQuery)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[FindingShape]:
        """List the issue's findings, oldest first."""
        rows = issue.findings.prefetch_related("replies")
        rows = rows.filter(resolved_at__isnull=query["status"] == "open") if "status" in query else rows
        return map(shape, rows[inputs.page(query)].iterator(chunk_size=20))  # the replies to one may take 1 MB

    @operation(201, body=NewFinding)
    def post(self, issue: Issue, body: dict[str, Any]) -> FindingShape:
        """Raise a finding without deciding. It blocks only if it says so."""
        opening_id = body.pop("opening_id", None)
        return shape(add_finding(self.actor, issue, _draft(body), opening_id=opening_id))


class Replies(Endpoint):
    def find(self, name: str, reference: str) -> object:
        own = Finding.objects.filter(issue__company__in=self.actor.company_ids)
        return by_id(own.select_related("issue"), reference, "finding")

    @operation(201, body=NewReply)
    def post(self, finding: Finding, body: dict[str, Any]) -> ReplyShape:
        """Reply to a finding. That does not resolve it."""
        return reply_shape(reply_to_finding(self.actor, finding, body["body"]))


urlpatterns = [
    path("issues/<issue>/findings", Findings.as_view()),
    path("findings/<finding>/reply", Replies.as_view()),
]
