"""Everything that an issue's page shows."""

from dataclasses import dataclass
from typing import Any

from django.http import QueryDict
from django.utils import timezone

from reviews import limits
from reviews.actors import Actor
from reviews.core import authority
from reviews.core.issue_write import IssueWrite
from reviews.models import CLOSED, Document, DocumentRevision, Event, Grounds, Issue, Outcome, Recovery, Run, live_run
from reviews.models.landing import Merge, PullRequestOrder
from reviews.principals import Principal
from reviews.queries import history
from reviews.queries.costs import spent_on
from reviews.queries.issues import Snapshot
from reviews.stages import findings, voting
from tracker.admin import cells, pipeline, timeline
from tracker.admin.access import why_not
from tracker.admin.base import Button, button
from tracker.admin.diffs import diff
from tracker.admin.markdown import Renderer
from tracker.admin.pages import costs, waits
from tracker.admin.pages.agents import PauseAgent
from tracker.admin.pages.issue_forms import require_editable
from tracker.admin.pages.runs import CancelRun, ConfirmRecovery
from tracker.admin.paging import Paged, paged

CHILDREN = 20
IMPORTED_COMMENTS = 50
# A longer diff is left to the document's page.
DIFF_LINES = 400


@dataclass(frozen=True)
class ShownDocument:
    document: Document
    # Empty if the document is too long for this page, or comes after the first few.
    body: str
    # Against the last round: "new", "changed", "unchanged", or nothing in a first round.
    change: str
    diff: list[tuple[str, str]] | None
    earlier: DocumentRevision | None = None
    by_own_decision: bool = False


def context(actor: Actor, snapshot: Snapshot, before: int | None, query: QueryDict | None = None) -> dict[str, Any]:
    """`before` is an event's id, for an earlier part of the timeline. `query` picks the parts of other long lists."""
    issue, holder, render = snapshot.issue, snapshot.holder, Renderer()
    query = query or QueryDict()
    # To ask the domain with. It holds no lock and is never finished.
    write = IssueWrite(actor, issue, snapshot.lock, holder, run=None, now=timezone.now())
    write.stages = snapshot.stages
    # Read first: what happens while the rest is read then counts as news.
    events = history.events_of(issue.id, before)
    names, page = history.names_in(issue.company_id), cells.url_of(issue)
    recoveries = issue.recoveries.filter(status=Recovery.Status.OPEN).select_related("run__agent")
    instructions, description = render(issue.review_instructions), render(issue.description)
    documents = _documents(issue, actor, render)
    story = timeline.tell(events, names, render, issue.standing_vote_ids)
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
        **(_imported(issue, render, query) if issue.imported_at else {}),
        "escalation": escalations[-1] if issue.escalated and escalations else None,
        "last_event": events[0].id if events and not before else history.last_event_id(issue.id),
        "earlier": events[-1].id if len(events) == history.EVENTS else None,
        "relations": _relations(issue, query),
        "links": issue.links.order_by("linked_at"),
        "released_runs": _released_runs(write, events),
        "recoveries": [(each, button(actor, ConfirmRecovery, each, "confirm", page)) for each in recoveries],
        "holder_buttons": holder
        and [button(actor, CancelRun, holder, "cancel", page), button(actor, PauseAgent, holder.agent, "pause", page)],
        "cost": costs.in_words(spent_on(issue.id)),
        "pinned_name": issue.pinned and names.get(str(issue.pinned.id), "a former member"),
        **waits.context(snapshot, names, Renderer(), query),
        **_what_may_be_done(write),
    }


def _what_may_be_done(write: IssueWrite) -> dict[str, Any]:
    actor, issue = write.actor, write.issue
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


def _documents(issue: Issue, reader: Actor, render: Renderer) -> list[ShownDocument]:
    shown = []
    for each in history.documents_since_last_round(issue, reader.principal):
        lines = [] if each.earlier_body is None else diff(each.earlier_body, each.body)
        body, short = render(each.body), lines if len(lines) <= DIFF_LINES else None
        shown.append(ShownDocument(each.document, body, each.change, short, each.earlier, each.by_own_decision))
    return shown


def _imported(issue: Issue, render: Renderer, query: QueryDict) -> dict[str, Any]:
    comments = paged(history.imported_comments(issue), IMPORTED_COMMENTS, "comments", query)
    shown = [(each, render(each.start), len(each.start) == history.SHOWN_LENGTH) for each in comments.rows]
    return {"imported_comments": shown, "imported_page": comments}


def _relations(issue: Issue, query: QueryDict) -> dict[str, Paged]:
    issues = Issue.objects.only("identifier", "title", "status").order_by("number")
    return {
        "Blocked by": paged(issues.filter(blocking__issue=issue), limits.BLOCKERS, "blockers", query),
        "Blocks": paged(issues.filter(blockers__blocked_by=issue), CHILDREN, "blocks", query),
        "Children": paged(issues.filter(parent=issue), CHILDREN, "children", query),
    }


def _released_runs(write: IssueWrite, events: list[Event]) -> list[tuple[Run, Button]]:
    """A forced release stops no run. These are the ones that can still move the issue."""
    issue, holder = write.issue, write.holder
    ids = [vars(event)["facts"]["runId"] for event in events if event.action == "issue.force_released"]

    def can_act(agent: Principal) -> bool:
        if issue.opening_id:
            return authority.may_decide(write, agent) and not (holder and holder.agent_id == agent.id)
        return issue.status not in CLOSED and not holder and issue.assignee in (None, agent)

    runs = Run.objects.filter(live_run(), id__in=ids).select_related("agent").defer("result").order_by("created_at")
    page = cells.url_of(issue)
    able = (run for run in runs if can_act(Principal.agent(run.agent_id)))
    return [(run, button(write.actor, CancelRun, run, "cancel", page)) for run in able]
