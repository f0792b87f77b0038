"""Questions and their answers."""

from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from reviews.models import Question


class QuestionShape(TypedDict):
    id: UUID
    issueId: UUID
    body: str
    options: list[str]
    status: str
    askedByAgentId: UUID | None
    askedByUserId: UUID | None
    createdAt: datetime
    answer: str | None
    answeredByUserId: UUID | None
    answeredAt: datetime | None


def question(row: Question) -> QuestionShape:
    return {
        "id": row.id,
        "issueId": row.issue_id,
        "body": row.body,
        "options": row.options,
        "status": row.status,
        "askedByAgentId": row.asker_agent_id,
        "askedByUserId": row.asker_user_id,
        "createdAt": row.created_at,
        "answer": row.answer or None,
        "answeredByUserId": row.answered_by_id,
        "answeredAt": row.answered_at,
    }
