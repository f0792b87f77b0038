"""Deciding a stage, taking an approval back, handing a review on, and reading what was decided."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.decisions import decide, delegate, dismiss_flag, withdraw
from reviews.models import Decision, Issue, Outcome, Withdrawal
from reviews.principals import Principal
from reviews.queries.lookups import by_id
from reviews.queries.texts import with_texts
from reviews.refusals import invalid
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.routes.findings import FindingInput
from tracker.api.shapes import issues as shapes


class NewDecision(inputs.Body):
    outcome = inputs.Choice(Outcome.values)
    comment = inputs.OptionalText(limits.TEXT_LENGTH, help_text="The reason. A decision without one is refused.")
    opening_id = inputs.optional_id(help_text="Refuse if this opening has closed.")
    revision = inputs.Text(limits.REVISION_LENGTH, required=False, allow_null=True, help_text="The revision read.")
    override = serializers.BooleanField(required=False, help_text="Settle the stage as an admin, without a vote.")
    findings = inputs.BoundedList(child=FindingInput(), max_length=limits.FINDINGS_AT_ONCE, required=False)
    resolves = inputs.BoundedList(child=inputs.Id(), max_length=limits.FINDINGS, required=False)


class NewWithdrawal(inputs.Body):
    comment = inputs.OptionalText(limits.TEXT_LENGTH, help_text="The reason.")


class NewDelegation(inputs.Body):
    agent_id = inputs.optional_id()
    user_id = inputs.optional_id()
    comment = inputs.OptionalText(limits.TEXT_LENGTH, help_text="The reason.")
    opening_id = inputs.optional_id(help_text="Refuse if this opening has closed.")


class WithdrawalShape(TypedDict):
    id: UUID
    decisionId: UUID
    actorAgentId: UUID | None
    actorUserId: UUID | None
    commentId: UUID | None
    createdAt: datetime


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
    withdrawal: WithdrawalShape | None


def withdrawal_shape(row: Withdrawal) -> WithdrawalShape:
    return {
        "id": row.id,
        "decisionId": row.decision_id,
        "actorAgentId": row.actor_agent_id,
        "actorUserId": row.actor_user_id,
        "commentId": row.comment_id,
        "createdAt": row.created_at,
    }


def shape(row: Decision, withdrawal: Withdrawal | None = None) -> DecisionShape:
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
        "withdrawal": withdrawal_shape(withdrawal) if withdrawal else None,
    }


class Decisions(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[DecisionShape]:
        """List decisions, oldest first."""
        rows = issue.decisions.select_related("stage", "comment", "withdrawal").defer("comment__body")
        found = with_texts(list(rows.order_by("created_at")[inputs.page(query)]), lambda row: row.comment, "body")
        return (shape(row, getattr(row, "withdrawal", None)) for row in found)

    @operation(201, body=NewDecision)
    def post(self, issue: Issue, body: dict[str, Any]) -> DecisionShape:
        """Approve the pending stage, or request changes."""
        return shape(decide(self.actor, issue, **body))


class Withdraw(Endpoint):
    @operation(201, body=NewWithdrawal)
    def post(self, issue: Issue, decision: str, body: dict[str, Any]) -> WithdrawalShape:
        """Take an approval back, as its giver or an admin. A stage that it helped to pass opens again."""
        approval = by_id(issue.decisions.all(), decision, "decision")
        return withdrawal_shape(withdraw(self.actor, issue, approval, **body))


class Delegate(Endpoint):
    @operation(body=NewDelegation)
    def post(self, issue: Issue, body: dict[str, Any]) -> shapes.IssueShape:
        """Give the pinned seat to an agent or a person, as the pinned person or an admin."""
        agent_id, user_id = body.pop("agent_id", None), body.pop("user_id", None)
        to = Principal.either(agent_id, user_id)
        if to is None or (agent_id and user_id):
            raise invalid("agentId", "Name who gets the review, with either agentId or userId.")
        return shapes.issue(delegate(self.actor, issue, to, **body))


class Flag(Endpoint):
    @operation()
    def delete(self, issue: Issue) -> shapes.IssueShape:
        """Take the issue out of the queue that it was flagged for. This restores no approval."""
        return shapes.issue(dismiss_flag(self.actor, issue))


urlpatterns = [
    path("issues/<issue>/decisions", Decisions.as_view()),
    path("issues/<issue>/decisions/<decision>/withdraw", Withdraw.as_view()),
    path("issues/<issue>/delegate", Delegate.as_view()),
    path("issues/<issue>/flag", Flag.as_view()),
]
