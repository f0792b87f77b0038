"""Decisions, comments, documents and events. They have no forms, so nothing here can be edited or deleted."""

import json
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest
from django.utils.text import Truncator

from reviews.actors import Actor
from reviews.models import Comment, Decision, Document, Event, Grounds, Outcome
from reviews.queries.identifiers import identified
from reviews.queries.search import search_comments
from reviews.refusals import not_found
from tracker.admin import cells, listing
from tracker.admin.access import actor_of
from tracker.admin.base import DeskAdmin, Row
from tracker.admin.markdown import Renderer
from tracker.admin.pages import document_page

LONG_TEXTS = ("issue__description", "issue__review_instructions")


class OfAnIssue(DeskAdmin[Row]):
    company_path = "issue__company"
    is_large = True
    # Newest issue first: no index orders a whole company's rows by time.
    ordering = ["-issue__number", "-created_at"]
    search_help_text = "Issue identifier"

    def visible(self, actor: Actor) -> QuerySet[Row]:
        return super().visible(actor).defer(*LONG_TEXTS)

    def matching(self, rows: QuerySet[Row], text: str) -> QuerySet[Row]:
        return rows.none()

    def get_search_results(self, request: HttpRequest, rows: QuerySet[Row], text: str) -> tuple[QuerySet[Row], bool]:
        if issue := identified(actor_of(request), text):
            return rows.filter(issue=issue), False
        return self.matching(rows, text) if text else rows, False


def _outcome(decision: Decision) -> str:
    if decision.outcome == Outcome.APPROVED and decision.id not in decision.issue.standing_vote_ids:
        return cells.pill("lapsed", "Approved, no longer counts")
    return cells.pill(decision.outcome)


class DecisionAdmin(OfAnIssue[Decision]):
    about = "Every vote and override, as it was recorded."
    related = ("issue", "stage", "actor_agent", "actor_user")
    filters = (listing.by_choice("outcome", Outcome.choices), listing.by_choice("grounds", Grounds.choices))
    columns = {
        "Decision": lambda decision: cells.link(decision, _outcome(decision)),
        "Issue": lambda decision: cells.link(decision.issue),
        "Stage": lambda decision: decision.stage,
        "By": lambda decision: cells.who(decision.actor_agent, decision.actor_user),
        "Grounds": lambda decision: cells.words(decision.grounds),
        "When": lambda decision: cells.when(decision.created_at),
    }
    facts = {"Revision": lambda decision: cells.mono(decision.revision), "Run": lambda d: cells.mono(d.run_id)}

    def title_of(self, row: Decision) -> str:
        return cells.words(row.outcome)

    def sections(self, request: HttpRequest, row: Decision) -> dict[str, Any]:
        return {"prose": Renderer()(row.comment.body)}


class CommentAdmin(OfAnIssue[Comment]):
    about = "What agents and people wrote. Add to it on an issue's page."
    search_help_text = "Words, or an issue identifier"
    related = ("issue", "author_agent", "author_user")
    columns = {
        "Comment": lambda comment: cells.link(comment, Truncator(vars(comment)["start"]).chars(90)),
        "Issue": lambda comment: cells.link(comment.issue, comment.issue.identifier),
        "By": lambda comment: cells.who(comment.author_agent, comment.author_user),
        "When": lambda comment: cells.when(comment.created_at),
    }

    def visible(self, actor: Actor) -> QuerySet[Comment]:
        return super().visible(actor).defer("body").annotate(start=Left("body", 100))

    def matching(self, rows: QuerySet[Comment], text: str) -> QuerySet[Comment]:
        return search_comments(rows, text)

    def title_of(self, row: Comment) -> str:
        return f"Comment on {row.issue.identifier}"

    def sections(self, request: HttpRequest, row: Comment) -> dict[str, Any]:
        return {"prose": Renderer()(row.body)}


class DocumentAdmin(OfAnIssue[Document]):
    about = "Plans and notes that belong to an issue, with every revision kept."
    page_template = "desk/document.html"
    search_help_text = "Key, or an issue identifier"
    related = ("issue", "latest__author_agent", "latest__author_user")
    columns = {
        "Document": lambda document: cells.link(document, document.latest.title or document.key),
        "Issue": lambda document: cells.link(document.issue),
        "Revision": lambda document: document.latest.number,
        "By": lambda document: cells.who(document.latest.author_agent, document.latest.author_user),
        "Written": lambda document: cells.when(document.latest.created_at),
    }

    def visible(self, actor: Actor) -> QuerySet[Document]:
        return super().visible(actor).defer("latest__body")

    def matching(self, rows: QuerySet[Document], text: str) -> QuerySet[Document]:
        return rows.filter(key=text.lower())

    def title_of(self, row: Document) -> str:
        return row.latest.title or row.key

    def sections(self, request: HttpRequest, row: Document) -> dict[str, Any]:
        return document_page.context(row, request.GET)


class EventAdmin(OfAnIssue[Event]):
    company_path = "company"
    about = "Everything that happened, in the order of the event feed."
    ordering = ["-position"]
    search_help_text = "Action, or an issue identifier"
    related = ("issue", "actor_agent", "actor_user")
    filters = (
        listing.by_choice("entity_type", [(kind, kind) for kind in ("issue", "run", "agent", "company")], "about"),
    )
    columns = {
        "Event": lambda event: cells.link(event, cells.mono(event.action)),
        "Issue": lambda event: cells.link(event.issue),
        "By": lambda event: cells.who(event.actor_agent, event.actor_user) or cells.badge("Baton", "system"),
        "When": lambda event: cells.when(event.created_at),
    }
    facts = {"About": lambda event: cells.mono(f"{event.entity_type} {event.entity_id}")}

    def visible(self, actor: Actor) -> QuerySet[Event]:
        return super().visible(actor).filter(position__isnull=False).defer("details")

    def matching(self, rows: QuerySet[Event], text: str) -> QuerySet[Event]:
        return rows.filter(action__contains=text.lower())

    def find(self, request: HttpRequest, reference: str) -> Event:
        if id := listing.whole_number(reference):
            for event in self.get_queryset(request).filter(id=id):
                return event
        raise not_found("event")

    def sections(self, request: HttpRequest, row: Event) -> dict[str, Any]:
        return {"listings": {"Details": json.dumps(row.details, indent=2, ensure_ascii=False)}}
