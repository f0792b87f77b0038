"""Deciding a stage, and reading what was decided."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.decisions import decide
from reviews.models import Decision, Issue, Outcome
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class NewDecision(inputs.Body):
    outcome = inputs.Choice(Outcome.values)
    comment = inputs.OptionalText(limits.TEXT_LENGTH, help_text="The reason. A decision without one is refused.")
    opening_id = inputs.optional_id(help_text="Refuse if this opening has closed.")
    revision = inputs.Text(limits.REVISION_LENGTH, required=False, allow_null=True, help_text="The revision read.")
    override = serializers.BooleanField(required=False, help_text="Settle the stage as an admin, without a vote.")


class DecisionShape(TypedDict):
    id: UUID
    issueId: UUID
    stageId: UUID
    openingId: UUID
    outcome: str
    grounds: str
    seatId: UUID | None
    actorAgentId: UUID | None
    actorUserId: UUID | None
    createdByRunId: UUID | None
    revision: str | None
    commentId: UUID
    body: str
    createdAt: datetime


def shape(row: Decision) -> DecisionShape:
    return {
        "id": row.id,
        "issueId": row.issue_id,
        "stageId": row.stage.public_id,
        "openingId": row.opening_id,
        "outcome": row.outcome,
        "grounds": row.grounds,
        "seatId": row.seat,
        "actorAgentId": row.actor_agent_id,
        "actorUserId": row.actor_user_id,
        "createdByRunId": row.run_id,
        "revision": row.revision or None,
        "commentId": row.comment_id,
        "body": row.comment.body,
        "createdAt": row.created_at,
    }


class Decisions(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> list[DecisionShape]:
        """List decisions, oldest first."""
        rows = issue.decisions.select_related("stage", "comment").order_by("created_at")
        return [shape(row) for row in rows[inputs.page(query)]]

    @operation(201, body=NewDecision)
    def post(self, issue: Issue, body: dict[str, Any]) -> DecisionShape:
        """Approve the pending stage, or request changes."""
        return shape(decide(self.actor, issue, **body))


urlpatterns = [path("issues/<issue>/decisions", Decisions.as_view())]
