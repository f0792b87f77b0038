"""Comments, and what became of their verdicts."""

from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from reviews.issues.commenting import Verdict
from reviews.models import Comment


class CommentShape(TypedDict):
    id: UUID
    companyId: UUID
    issueId: UUID
    body: str
    authorType: str
    authorAgentId: UUID | None
    authorUserId: UUID | None
    createdByRunId: UUID | None
    clientRequestId: str | None
    createdAt: datetime
    updatedAt: datetime


class VerdictShape(TypedDict):
    outcome: str | None
    applied: bool
    reason: str


class NewCommentShape(CommentShape):
    verdict: VerdictShape | None


def comment(row: Comment, company_id: UUID) -> CommentShape:
    return {
        "id": row.id,
        "companyId": company_id,
        "issueId": row.issue_id,
        "body": row.body,
        "authorType": row.author.type if row.author else "system",
        "authorAgentId": row.author_agent_id,
        "authorUserId": row.author_user_id,
        "createdByRunId": row.run_id,
        "clientRequestId": row.client_request_id or None,
        "createdAt": row.created_at,
        "updatedAt": row.created_at,
    }


def new_comment(row: Comment, company_id: UUID, verdict: Verdict | None) -> NewCommentShape:
    told = VerdictShape(outcome=verdict.outcome, applied=verdict.applied, reason=verdict.reason) if verdict else None
    return {**comment(row, company_id), "verdict": told}
