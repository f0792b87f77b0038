"""How an issue's documents differ from what a reader last decided on."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import F, Q
from django.db.models.functions import Left

from reviews.models import Decision, Document, DocumentRevision, Issue, Outcome
from reviews.principals import Principal
from reviews.queries.issues import documents_of

OPEN_DOCUMENTS = 5
DOCUMENT_LENGTH = 100_000


@dataclass(frozen=True)
class DocumentSince:
    document: Document
    # "new", "changed", "unchanged", or nothing if there is no decision to go by.
    change: str
    # The revision that was decided on, if it has changed. Its body is not loaded.
    earlier: DocumentRevision | None
    # None if it is long, or the document comes after the first few.
    body: str | None
    earlier_body: str | None


def last_decision(issue: Issue, reader: Principal | None) -> Decision | None:
    """The reader's own. For a newcomer, the one that ended the last round."""
    decisions = issue.decisions.order_by("created_at")
    if reader and (own := decisions.filter(reader.is_in("actor")).last()):
        return own
    of_a_past_round = (
        Q(outcome=Outcome.CHANGES_REQUESTED) | Q(submission__lt=issue.submission) | ~Q(revision=issue.revision)
    )
    return decisions.filter(of_a_past_round).last()


def documents_since(issue: Issue, decision: Decision | None) -> list[DocumentSince]:
    """The last written comes first."""
    documents = list(documents_of(issue.id).order_by("-latest__created_at"))
    then = _as_decided_on(documents, decision) if decision else {}
    latest = {document.id: document.latest_id for document in documents}
    superseded = [revision.id for id, revision in then.items() if revision.id != latest[id]]
    repeated = Q(title=F("document__latest__title"), body=F("document__latest__body"))
    differing = DocumentRevision.objects.filter(~repeated, id__in=superseded).values_list("document_id", flat=True)
    earlier = {id: then[id] for id in differing}
    first = documents[:OPEN_DOCUMENTS]
    wanted = [*(each.latest_id for each in first), *(earlier[each.id].id for each in first if each.id in earlier)]
    starts = DocumentRevision.objects.filter(id__in=wanted).values_list("id", Left("body", DOCUMENT_LENGTH))
    bodies = {id: body for id, body in starts if len(body) < DOCUMENT_LENGTH}

    def since(document: Document) -> DocumentSince:
        was = earlier.get(document.id)
        change = "" if not decision else "changed" if was else "unchanged" if document.id in then else "new"
        return DocumentSince(document, change, was, bodies.get(document.latest_id), bodies.get(was.id) if was else None)

    return [since(document) for document in documents]


def _as_decided_on(documents: list[Document], decision: Decision) -> dict[UUID, DocumentRevision]:
    written = DocumentRevision.objects.filter(document__in=documents, created_at__lte=decision.created_at)
    last = written.order_by("document_id", "-number").distinct("document_id").defer("body")
    return {revision.document_id: revision for revision in last}
