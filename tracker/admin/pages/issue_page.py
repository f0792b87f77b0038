"""Everything that an issue's page shows."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from reviews import authority, deciding
from reviews.actors import Actor
from reviews.models import Document, Grounds, Issue, Recovery
from reviews.queries import dossier
from reviews.queries.graph import neighbours
from reviews.queries.issues import Snapshot
from reviews.writes import IssueWrite
from tracker.admin import cells, pipeline, timeline
from tracker.admin.access import why_not
from tracker.admin.base import button
from tracker.admin.diffs import diff
from tracker.admin.markdown import Renderer
from tracker.admin.pages.agents import PauseAgent
from tracker.admin.pages.issue_forms import require_editable
from tracker.admin.pages.runs import CancelRun, ConfirmRecovery

CHILDREN = 20


@dataclass(frozen=True)
class ShownDocument:
    document: Document
    # Empty if the document is too long for this page, or comes after the first few.
    body: str
    # Against the last round: "new", "changed", "unchanged", or nothing in a first round.
    change: str
    diff: list[tuple[str, str]] | None


def context(actor: Actor, snapshot: Snapshot, before: int | None) -> dict[str, Any]:
    """`before` is an event's id, for an earlier part of the timeline."""
    issue, holder, render = snapshot.issue, snapshot.holder, Renderer()
    # Read first: what happens while the rest is read then counts as news.
    events = dossier.events_of(issue.id, before)
    names, page = dossier.names_in(issue.company_id), cells.url_of(issue)
    blocked_by, blocks = neighbours(issue.id)
    recoveries = issue.recoveries.filter(status=Recovery.Status.OPEN).select_related("run__agent")
    children = issue.children.only("identifier", "title", "status", "parent").order_by("number")[: CHILDREN + 1]
    instructions, description = render(issue.review_instructions), render(issue.description)
    documents, story = _documents(issue, render), timeline.tell(events, names, render)
    escalations = [entry for entry in story if entry.event.action == "issue.escalated"]
    return {
        "issue": issue,
        "snapshot": snapshot,
        "steps": pipeline.steps(issue, snapshot.stages, dossier.decisions_of(issue), names),
        "policy_differs": snapshot.stages.frozen and snapshot.stages.frozen != snapshot.stages.policy,
        "instructions": instructions,
        "description": description,
        "documents": documents,
        "timeline": story,
        "escalation": escalations[-1] if issue.escalated and escalations else None,
        "last_event": events[0].id if events and not before else dossier.last_event_id(issue.id),
        "earlier": events[-1].id if len(events) == dossier.EVENTS else None,
        "relations": {"Blocked by": blocked_by, "Blocks": blocks[:CHILDREN], "Children": children[:CHILDREN]},
        "links": issue.links.order_by("linked_at")[:CHILDREN],
        "has_more_children": len(children) > CHILDREN,
        "recoveries": [(each, button(actor, ConfirmRecovery, each, "confirm", page)) for each in recoveries],
        "holder_buttons": holder
        and [button(actor, CancelRun, holder, "cancel", page), button(actor, PauseAgent, holder.agent, "pause", page)],
        "pinned_name": issue.pinned and names.get(str(issue.pinned.id), "a former member"),
        **_what_may_be_done(actor, snapshot),
    }


def _what_may_be_done(actor: Actor, snapshot: Snapshot) -> dict[str, Any]:
    """Asks the domain, with a write that holds no lock and is never finished."""
    issue = snapshot.issue
    write = IssueWrite(actor, issue, snapshot.lock, snapshot.holder, run=None, now=timezone.now())
    write.stages = snapshot.stages
    standings = []

    def vote() -> None:
        standings.append(authority.standing_to_decide(write, actor.principal))
        deciding.require_unspent_vote(write, standings[0], named=True)

    edit = why_not(require_editable, actor, issue)
    why = {"comment": why_not(authority.require_writer, actor, issue.company_id), "edit": edit}
    if issue.opening_id:
        why["decide"] = edit or why_not(vote)
        why["override"] = edit or why_not(authority.require_admin, actor, issue.company_id, "override a stage")
    return {
        "cannot": why,
        "is_pinned": issue.pinned == actor.principal,
        "stands_in": any(standing.grounds != Grounds.PARTICIPANT for standing in standings),
    }


def _documents(issue: Issue, render: Renderer) -> list[ShownDocument]:
    shown = []
    for found in dossier.documents_since_last_round(issue):
        lines = diff(found.earlier_body, found.body) if found.earlier_body is not None and found.body else None
        shown.append(ShownDocument(found.document, render(found.body), found.change, lines))
    return shown
