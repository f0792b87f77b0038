"""What a person reads before deciding an issue: its history, its votes and its documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import JSONField, OuterRef, Q, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left

from reviews.models import Agent, Comment, Decision, Document, DocumentRevision, Event, Issue, Membership, Outcome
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


def names_in(company_id: UUID) -> dict[str, str]:
    """The company's agents and people, by their ids as events hold them."""
    agents = Agent.objects.filter(company_id=company_id).values_list("id", "name")
    people = Membership.objects.filter(company_id=company_id).values_list("user_id", "user__username")
    return {str(id): name for id, name in agents.union(people, all=True)}


def events_of(issue_id: UUID, before: int | None = None) -> list[Event]:
    """Newest first. Each has `facts`: its details, without long texts."""
    events = Event.objects.filter(Q(id__lt=before) if before else Q(), issue_id=issue_id)
    brief = events.defer("details").annotate(facts=RawSQL(_FACTS, [], output_field=JSONField()))
    return list(brief.select_related("actor_agent", "actor_user").order_by("-id")[:EVENTS])


def last_event_id(issue_id: UUID) -> int | None:
    return Event.objects.filter(issue_id=issue_id).order_by("-id").values_list("id", flat=True).first()


def comments_of(events: Sequence[Event]) -> tuple[dict[int, Comment], dict[UUID, Decision]]:
    """The comments that these events added, by event, each with its `start`; and their decisions, by comment."""
    added = {UUID(vars(e)["facts"]["commentId"]): e.id for e in events if e.action == "issue.comment_added"}
    comments = Comment.objects.filter(id__in=added).defer("body").annotate(start=Left("body", SHOWN_LENGTH))
    decisions = Decision.objects.filter(issue__in={event.issue_id for event in events}, comment__in=added)
    return {added[each.id]: each for each in comments}, {each.comment_id: each for each in decisions}


def decisions_of(issue: Issue) -> list[Decision]:
    """Those in the stages of the latest submission, oldest first. A stage may have passed in an earlier one."""
    return list(Decision.objects.filter(issue=issue, stage__in=issue.frozen_stage_ids).order_by("created_at"))


def documents_since_last_round(issue: Issue) -> list[DocumentSince]:
    """A round ends with a request for changes, or with the last vote on an earlier submission or revision.

    Only the first few documents come with their text, and only if it is short.
    """
    of_a_past_round = (
        Q(outcome=Outcome.CHANGES_REQUESTED) | Q(submission__lt=issue.submission) | ~Q(revision=issue.revision)
    )
    ended = Decision.objects.filter(of_a_past_round, issue=issue).order_by("created_at").last()
    documents = documents_of(issue.id).order_by("-latest__created_at")
    then = {}
    if ended:
        read = DocumentRevision.objects.filter(document=OuterRef("pk"), created_at__lte=ended.created_at)
        then = dict(documents.values_list("id", Subquery(read.order_by("-number").values("id")[:1])))
    rows = list(documents)
    wanted = [id for document in rows[:OPEN_DOCUMENTS] for id in (document.latest_id, then.get(document.id)) if id]
    starts = DocumentRevision.objects.filter(id__in=wanted).values_list("id", Left("body", DOCUMENT_LENGTH))
    bodies = {id: body for id, body in starts if len(body) < DOCUMENT_LENGTH}

    def since(document: Document) -> DocumentSince:
        earlier = then.get(document.id)
        change = "" if not ended else "unchanged" if earlier == document.latest_id else "changed" if earlier else "new"
        earlier_body = bodies.get(earlier) if change == "changed" else None
        return DocumentSince(document, bodies.get(document.latest_id, ""), change, earlier_body)

    return [since(document) for document in rows]
