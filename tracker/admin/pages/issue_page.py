"""Everything that an issue's page shows."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from reviews.actors import Actor
from reviews.core import authority
from reviews.core.issue_write import IssueWrite
from reviews.models import CLOSED, Document, Grounds, Issue, Outcome, Recovery
from reviews.models.landing import Merge, PullRequestOrder
from reviews.queries import history
from reviews.queries.costs import spent_on
from reviews.queries.graph import neighbours
from reviews.queries.issues import Snapshot
from reviews.stages import findings, voting
from tracker.admin import cells, pipeline, timeline
from tracker.admin.access import why_not
from tracker.admin.base import button
from tracker.admin.diffs import diff
from tracker.admin.markdown import Renderer
from tracker.admin.pages import costs, waits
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
    events = history.events_of(issue.id, before)
    names, page = history.names_in(issue.company_id), cells.url_of(issue)
    blocked_by, blocks = neighbours(issue.id)
    recoveries = issue.recoveries.filter(status=Recovery.Status.OPEN).select_related("run__agent")
    children = issue.children.only("identifier", "title", "status", "parent").order_by("number")[: CHILDREN + 1]
    instructions, description = render(issue.review_instructions), render(issue.description)
    documents, story = _documents(issue, render), timeline.tell(events, names, render)
    own_stages = [stage for stage in snapshot.stages.frozen if not stage.rule]
    escalations = [entry for entry in story if entry.event.action == "issue.escalated"]
    return {
        "issue": issue,
        "snapshot": snapshot,
        "steps": pipeline.steps(issue, snapshot.stages, history.decisions_of(issue), names),
        "policy_differs": snapshot.stages.frozen and own_stages != snapshot.stages.policy,
        "merge": Merge.objects.filter(opening=issue.opening_id).exclude(error="").first(),
        "orders": issue.orders.exclude(state=PullRequestOrder.State.OPENED).order_by("-created_at")[:1],
        "instructions": instructions,
        "description": description,
        "documents": documents,
        "timeline": story,
        "escalation": escalations[-1] if issue.escalated and escalations else None,
        "last_event": events[0].id if events and not before else history.last_event_id(issue.id),
        "earlier": events[-1].id if len(events) == history.EVENTS else None,
        "relations": {"Blocked by": blocked_by, "Blocks": blocks[:CHILDREN], "Children": children[:CHILDREN]},
        "links": issue.links.order_by("linked_at")[:CHILDREN],
        "has_more_children": len(children) > CHILDREN,
        "recoveries": [(each, button(actor, ConfirmRecovery, each, "confirm", page)) for each in recoveries],
        "holder_buttons": holder
        and [button(actor, CancelRun, holder, "cancel", page), button(actor, PauseAgent, holder.agent, "pause", page)],
        "cost": costs.in_words(spent_on(issue.id)),
        "pinned_name": issue.pinned and names.get(str(issue.pinned.id), "a former member"),
        **waits.context(snapshot, names, Renderer()),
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
        voting.require_not_voted(write, standings[0], named=True)

    edit = why_not(require_editable, actor, issue)
    why = {"comment": why_not(authority.require_writer, actor, issue.company_id), "edit": edit}
    if issue.opening_id:
        why["decide"] = edit or why_not(vote)
        why["approve"] = why["decide"] or why_not(voting.require_may_approve, write)
        why["override"] = edit or why_not(authority.require_admin, actor, issue.company_id, "override a stage")
    return {
        "cannot": why,
        "may_object": not edit and bool(voting.regretted_approvals(write, Outcome.CHANGES_REQUESTED)),
        "may_block": issue.status not in CLOSED and findings.stage_to_block(write) is not None,
        "takes_votes": bool(issue.opening_id and write.stage.seats),
        "is_pinned": issue.pinned == actor.principal,
        "stands_in": any(standing.grounds != Grounds.PARTICIPANT for standing in standings),
    }


def _documents(issue: Issue, render: Renderer) -> list[ShownDocument]:
    shown = []
    for found in history.documents_since_last_round(issue):
        lines = diff(found.earlier_body, found.body) if found.earlier_body is not None and found.body else None
        shown.append(ShownDocument(found.document, render(found.body), found.change, lines))
    return shown
