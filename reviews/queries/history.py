"""What a person reads before deciding an issue: its history, its votes and its documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import F, JSONField, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left

from reviews.models import Agent, Comment, Decision, Document, DocumentRevision, Event, Issue, Membership, Outcome
from reviews.models.origins import COMMENT_MARK, Origin
from reviews.principals import Principal
from reviews.queries.issues import documents_of

EVENTS = 150
SHOWN_LENGTH = 20_000
OPEN_DOCUMENTS = 5
DOCUMENT_LENGTH = 100_000

# An edit's event holds the old text and the new, a megabyte each at most. The timeline says only that it changed.
_FACTS = """
    jsonb_set(jsonb_set(reviews_event.details, '{changes,description}', '{}', false),
              '{changes,reviewRequest}', '{}', false)
"""


@dataclass(frozen=True)
class DocumentSince:
    document: Document
    body: str
    change: str
    earlier_body: str | None
    # The revision that it has changed from, without its body.
    earlier: DocumentRevision | None = None
    # Whether it is compared with a decision of the reader's own.
    by_own_decision: bool = False


def names_in(company_id: UUID) -> dict[str, str]:
    """The company's agents and people, by their ids as events hold them."""
    agents = Agent.objects.filter(company_id=company_id).values_list("id", "name")
    people = Membership.objects.filter(company_id=company_id).values_list("user_id", "user__username")
    return {str(id): name for id, name in agents.union(people, all=True)}


def events_about(issue_id: UUID) -> Q:
    """Its own, and those of the imports that it shares with other issues."""
    shared = Origin.objects.filter(issue=issue_id).values_list("event_ids", flat=True).first()
    return Q(issue_id=issue_id) | (Q(id__in=shared) if shared else Q())


def imported_comments(issue: Issue) -> QuerySet[Comment]:
    """They have no events of their own. Oldest first, each with its `start`."""
    comments = issue.comments.filter(client_request_id__startswith=COMMENT_MARK).order_by("created_at", "id")
    return (
        comments.select_related("author_agent", "author_user").defer("body").annotate(start=Left("body", SHOWN_LENGTH))
    )


def events_of(issue_id: UUID, before: int | None = None) -> list[Event]:
    """Newest first. Each has `facts`: its details, without long texts."""
    events = Event.objects.filter(Q(id__lt=before) if before else Q(), events_about(issue_id))
    brief = events.defer("details").annotate(facts=RawSQL(_FACTS, [], output_field=JSONField()))
    return list(brief.select_related("actor_agent", "actor_user").order_by("-id")[:EVENTS])


def last_event_id(issue_id: UUID) -> int | None:
    return Event.objects.filter(events_about(issue_id)).order_by("-id").values_list("id", flat=True).first()


def comments_of(events: Sequence[Event]) -> tuple[dict[int, Comment], dict[UUID, Decision]]:
    """The comments that these events added, by event, each with its `start`; and their decisions, by comment."""
    added = {UUID(vars(e)["facts"]["commentId"]): e.id for e in events if e.action == "issue.comment_added"}
    comments = Comment.objects.filter(id__in=added).defer("body").annotate(start=Left("body", SHOWN_LENGTH))
    decisions = Decision.objects.filter(issue__in={event.issue_id for event in events}, comment__in=added)
    return {added[each.id]: each for each in comments}, {each.comment_id: each for each in decisions}


def decisions_of(issue: Issue) -> list[Decision]:
    """Those in the stages of the latest submission, oldest first. A stage may have passed in an earlier one."""
    return list(Decision.objects.filter(issue=issue, stage__in=issue.frozen_stage_ids).order_by("created_at"))


def documents_since_last_round(issue: Issue, reader: Principal | None = None) -> list[DocumentSince]:
    """For a reader who has decided on the issue, the last round is the last that they decided in.

    Only the first few documents come with their text, and only if it is short.
    """
    documents = list(documents_of(issue.id).order_by("-latest__created_at"))
    ended = _end_of_last_round(issue, reader) if documents else None
    then = _as_decided_on(documents, ended) if ended else {}
    earlier = _rewritten_since(documents, then)
    first = documents[:OPEN_DOCUMENTS]
    wanted = [*(each.latest_id for each in first), *(earlier[each.id].id for each in first if each.id in earlier)]
    starts = DocumentRevision.objects.filter(id__in=wanted).values_list("id", Left("body", DOCUMENT_LENGTH))
    bodies = {id: body for id, body in starts if len(body) < DOCUMENT_LENGTH}
    is_own = bool(ended and ended.actor == reader)

    def since(document: Document) -> DocumentSince:
        was = earlier.get(document.id)
        change = "" if not ended else "changed" if was else "unchanged" if document.id in then else "new"
        earlier_body = bodies.get(was.id) if was and document.latest_id in bodies else None
        return DocumentSince(document, bodies.get(document.latest_id, ""), change, earlier_body, was, is_own)

    return [since(document) for document in documents]


def _end_of_last_round(issue: Issue, reader: Principal | None) -> Decision | None:
    """The reader's last decision. Failing that, a request for changes, or a vote on earlier work."""
    decisions = Decision.objects.filter(issue=issue).order_by("created_at")
    if reader and (own := decisions.filter(reader.is_in("actor")).last()):
        return own
    of_a_past_round = (
        Q(outcome=Outcome.CHANGES_REQUESTED) | Q(submission__lt=issue.submission) | ~Q(revision=issue.revision)
    )
    return decisions.filter(of_a_past_round).last()


def _as_decided_on(documents: list[Document], decision: Decision) -> dict[UUID, DocumentRevision]:
    written = DocumentRevision.objects.filter(document__in=documents, created_at__lte=decision.created_at)
    last = written.order_by("document_id", "-number").distinct("document_id").defer("body")
    return {revision.document_id: revision for revision in last}


def _rewritten_since(documents: list[Document], then: dict[UUID, DocumentRevision]) -> dict[UUID, DocumentRevision]:
    """Those of `then` whose title or text is no longer the document's."""
    superseded = {revision.id for revision in then.values()} - {document.latest_id for document in documents}
    repeated = Q(title=F("document__latest__title"), body=F("document__latest__body"))
    differing = DocumentRevision.objects.filter(~repeated, id__in=superseded)
    return {id: then[id] for id in differing.values_list("document_id", flat=True)}
