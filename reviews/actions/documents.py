"""Writing an issue's documents."""

from uuid import UUID

from reviews import limits
from reviews.actors import Actor
from reviews.core import authority
from reviews.core.issue_write import IssueWrite
from reviews.issues.transaction import writing
from reviews.locks import ownership
from reviews.models import Document, DocumentRevision, Issue, Status, Upset
from reviews.principals import columns
from reviews.queries.issues import documents_of
from reviews.refusals import Code, Refusal
from reviews.stages import transitions


def put_document(
    actor: Actor,
    seen: Issue,
    key: str,
    *,
    body: str,
    title: str | None = None,
    change_summary: str = "",
    base_revision_id: UUID | None = None,
) -> Document:
    """Create a document, or add a revision to the one that `base_revision_id` says the writer has read."""
    with writing(actor, seen) as write:
        _require_document_writer(write)
        document = documents_of(seen.id).filter(key=key).first()
        current_id = document.latest_id if document else None
        if base_revision_id != current_id:
            raise Refusal(
                Code.STALE_REVISION,
                "The document is not at that revision. Read it again, and send its latestRevisionId as baseRevisionId.",
                currentRevisionId=current_id,
            )
        if document is None:
            if write.issue.documents.count() >= limits.DOCUMENTS:
                raise Refusal(Code.INVALID_REQUEST, f"An issue has at most {limits.DOCUMENTS} documents.")
            document = Document(issue=write.issue, key=key, created_at=write.now)
        elif title is None:
            title = document.latest.title
        return _revise(write, document, title or "", body, change_summary)


def restore_document(actor: Actor, seen: Issue, earlier: DocumentRevision) -> Document:
    """Add a revision that repeats an earlier one."""
    with writing(actor, seen) as write:
        _require_document_writer(write)
        document = documents_of(seen.id).get(id=earlier.document_id)
        return _revise(write, document, earlier.title, earlier.body, f"Restored revision {earlier.number}")


def _require_document_writer(write: IssueWrite) -> None:
    issue, actor = write.issue, write.actor
    if issue.status == Status.IN_REVIEW:
        if actor.agent_id not in (None, issue.assignee_agent_id):
            raise Refusal(Code.FORBIDDEN, "Under review, only the assignee writes documents.")
        ownership.assert_pending_review_run_ownership(write)
        return
    authority.require_editor(write)
    if issue.status == Status.IN_PROGRESS:
        ownership.assert_checkout_owner(write)
    write.add_contributor()


def _revise(write: IssueWrite, document: Document, title: str, body: str, change_summary: str) -> Document:
    changes_the_work = _changes_submitted_work(write, document, title, body)
    document.latest = DocumentRevision.objects.create(
        document_id=document.id,
        number=1 if document._state.adding else document.latest.number + 1,
        title=title,
        body=body,
        change_summary=change_summary,
        **columns("author", write.actor.principal),
        run_id=write.actor.run_id,
        created_at=write.now,
    )
    document.save()
    write.record("issue.document_updated", key=document.key, revisionNumber=document.latest.number)
    if changes_the_work:
        write.add_author(write.actor.id)
        transitions.void_approvals(write, Upset.DOCUMENT_CHANGED)
    return document


def _changes_submitted_work(write: IssueWrite, document: Document, title: str, body: str) -> bool:
    """Also settles whether the document is a note: it stops being one when an author writes in it."""
    is_new = document._state.adding
    if not is_new and (title, body) == (document.latest.title, document.latest.body):
        return False
    is_submitted = bool(write.issue.review_status)
    document.is_note = write.actor.id not in write.issue.author_ids and (is_submitted if is_new else document.is_note)
    return is_submitted and not document.is_note
