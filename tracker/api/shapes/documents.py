"""Documents and their revisions."""

from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from reviews.models import Document, DocumentRevision


class DocumentSummary(TypedDict):
    id: UUID
    issueId: UUID
    key: str
    title: str | None
    format: str
    latestRevisionId: UUID
    latestRevisionNumber: int
    updatedByAgentId: UUID | None
    updatedByUserId: UUID | None
    createdAt: datetime
    updatedAt: datetime


class DocumentShape(DocumentSummary):
    body: str


class RevisionShape(TypedDict):
    id: UUID
    documentId: UUID
    revisionNumber: int
    title: str | None
    body: str
    changeSummary: str | None
    createdByAgentId: UUID | None
    createdByUserId: UUID | None
    createdByRunId: UUID | None
    createdAt: datetime


def summary(row: Document) -> DocumentSummary:
    latest = row.latest
    return {
        "id": row.id,
        "issueId": row.issue_id,
        "key": row.key,
        "title": latest.title or None,
        "format": "markdown",
        "latestRevisionId": latest.id,
        "latestRevisionNumber": latest.number,
        "updatedByAgentId": latest.author_agent_id,
        "updatedByUserId": latest.author_user_id,
        "createdAt": row.created_at,
        "updatedAt": latest.created_at,
    }


def document(row: Document) -> DocumentShape:
    return {**summary(row), "body": row.latest.body}


def revision(row: DocumentRevision) -> RevisionShape:
    return {
        "id": row.id,
        "documentId": row.document_id,
        "revisionNumber": row.number,
        "title": row.title or None,
        "body": row.body,
        "changeSummary": row.change_summary or None,
        "createdByAgentId": row.author_agent_id,
        "createdByUserId": row.author_user_id,
        "createdByRunId": row.run_id,
        "createdAt": row.created_at,
    }
