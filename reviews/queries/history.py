"""What a person reads before deciding an issue: its history and its votes."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import JSONField, Q
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left

from reviews.models import Agent, Comment, Decision, Event, Issue, Membership

EVENTS = 150
SHOWN_LENGTH = 20_000

# An edit's event holds the old text and the new, a megabyte each at most. The timeline says only that it changed.
_FACTS = """
    jsonb_set(jsonb_set(reviews_event.details, '{changes,description}', '{}', false),
              '{changes,reviewRequest}', '{}', false)
"""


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
