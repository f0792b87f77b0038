"""Creating and updating issues."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from reviews.actors import Actor
from reviews.core import authority, comments, liveness
from reviews.core.issue_write import IssueWrite
from reviews.db import sql
from reviews.grammar.verdicts import read_verdict
from reviews.issues import editing, graph, labelling
from reviews.issues.commenting import Verdict, say
from reviews.issues.editing import Changes
from reviews.issues.reporting import report_changes
from reviews.issues.transaction import (
    finish,
    lock_graph,
    lock_issues,
    lock_with_blockers,
    require_no_tree_hold,
    writing,
)
from reviews.locks import ownership
from reviews.models import CLOSED, Comment, Company, Issue, Status, WaitReason
from reviews.policy import labels, policies
from reviews.policy.policies import Policy
from reviews.principals import Principal, columns
from reviews.queries.issues import Snapshot
from reviews.queries.people import readiness_of
from reviews.queries.stages import Stages, policy_of
from reviews.refusals import not_found
from reviews.stages import policy_edits
from reviews.workspaces import occupancy

_NEXT_NUMBER = """
    UPDATE reviews_issuecounter SET last_number = last_number + 1 WHERE company_id = %s
    RETURNING last_number, clock_timestamp()
"""


@dataclass(frozen=True)
class Updated:
    snapshot: Snapshot
    changes: dict[str, dict[str, Any]]
    comment: Comment | None
    verdict: Verdict | None


def create_issue(actor: Actor, company: Company, fields: Changes, *, keep_default_policy: bool = False) -> Snapshot:
    """A new issue starts in the backlog and is then edited, so that creation gets around no rule."""
    edits: dict[str, Any] = {name: value for name, value in fields.items() if value not in (None, "", [])}
    assignee = Principal.either(edits.pop("assignee_agent_id", None), edits.pop("assignee_user_id", None))
    status = edits.pop("status", Status.TODO if assignee else Status.BACKLOG)
    given, parent_id = edits.pop("policy", None), edits.pop("parent_id", None)
    if given:
        policy_edits.check_terms(given)
    # In one query, and before the company's counter is taken.
    readiness = readiness_of(company.id, [*(given.principals if given else ()), *filter(None, [assignee])])
    if given:
        policy_edits.require_known(given, readiness.keys())
    default = Policy.from_json(company.default_policy)
    claims = actor.agent_id and status in editing.NEEDS_LOCK

    with transaction.atomic():
        if "blocked_by_ids" in edits:
            lock_graph(company.id)
        if claims and "workspace" in edits:
            occupancy.lock(company.id)
        lock_with_blockers(company.id, [parent_id], edits.get("blocked_by_ids", ()))
        write = _draft(actor, company, edits.pop("title"), parent_id)
        write.known_readiness |= readiness
        if parent_id or claims or "blocked_by_ids" in edits or status not in (Status.BACKLOG, Status.TODO):
            _take_number(write, company)
            write.store_now()  # their rules read it back
        policy_edits.first_policy(write, given, default, keep_default=keep_default_policy)
        graph.set_parent(write, parent_id)
        if edits.get("responsible_user_id") == write.issue.responsible_user_id:
            edits.pop("responsible_user_id", None)
        editing.set_fields(write, edits | ({"assignee": assignee} if assignee else {}))
        labelling.inherit(write)
        if claims:
            ownership.claim(write)
        editing.set_status(write, status)
        write.events[0].details |= {"status": write.issue.status, "assigneeAgentId": write.issue.assignee_agent_id}
        if not write.is_stored:
            _take_number(write, company)
        finish(write)
    return write.snapshot()


def _draft(actor: Actor, company: Company, title: str, parent_id: UUID | None) -> IssueWrite:
    """An issue that is not stored yet, and has neither its number nor its times."""
    # The parent's row lock keeps a cascade from missing the new child.
    parent = lock_issues(company.id, [parent_id]).get(parent_id) if parent_id else None
    if parent_id and not parent:
        raise not_found("parent issue", field="parentId")
    run = None
    if actor.run_id:
        run, now = liveness.lock_run(actor.run_id)
        liveness.prove_live(actor, run, now)
    if parent:
        require_no_tree_hold(parent)
    authority.require_writer(actor, company.id)

    issue = Issue(
        company_id=company.id,
        title=title,
        **columns("creator", actor.principal),
        responsible_user_id=actor.user_id or (parent.responsible_user_id if parent else None),
        waiting_reason=WaitReason.BACKLOG,
    )
    batch = sql.Batch()
    lock = ownership.create_lock(issue, batch)
    write = IssueWrite(actor, issue, lock, holder=None, run=run, now=timezone.now(), is_new=True, batch=batch)
    write.is_stored = False
    write.stages = Stages()
    write.record("issue.created", title=title)
    return write


def _take_number(write: IssueWrite, company: Company) -> None:
    """As late as can be: from here on, other creations wait for the company's counter. Times follow numbers."""
    issue = write.issue
    ((issue.number, write.now),) = sql.rows(_NEXT_NUMBER, [company.id])
    issue.identifier = write.events[0].details["identifier"] = f"{company.issue_prefix}-{issue.number}"
    issue.created_at = issue.updated_at = issue.waiting_since = write.now
    for event in write.events:
        event.created_at = write.now


def update_issue(
    actor: Actor,
    seen: Issue,
    changes: Changes,
    *,
    comment: str = "",
    opening_id: UUID | None = None,
    reopen: bool = False,
    client_request_id: str = "",
    seen_policy: Policy | None = None,
    seen_fields: Changes | None = None,
    may_vote: bool = True,
    add_labels: Sequence[str] = (),
    remove_labels: Sequence[str] = (),
) -> Updated:
    """Edit, submit, decide, cancel or reopen, with a comment in the same transaction.

    Unless it `may_vote`, its comment is only a comment, and a status that would decide a stage is refused.
    """
    outcome = editing.as_verdict(changes.get("status"))
    text = comments.Text.read(comment, client_request_id, sent_with=outcome) if comment.strip() else None
    # A status speaks for itself. Without one, the comment may carry a verdict.
    reading = read_verdict(comment) if text and may_vote and "status" not in changes else None
    only_talks = not (changes or reopen or add_labels or remove_labels or (reading and reading.outcome))
    with writing(
        actor,
        seen,
        changes_graph="parent_id" in changes or "blocked_by_ids" in changes,
        names_workspace=bool(changes.get("workspace")),
        parent_id=changes.get("parent_id"),
        despite_tree_hold=only_talks,
        blocker_ids=changes.get("blocked_by_ids", ()),
    ) as write:
        if seen_policy:
            policies.require_unchanged(seen_policy, policy_of(write.issue, write.stages))
        if seen_fields:
            editing.require_unchanged(write, seen_fields)
        if not may_vote:
            editing.require_no_verdict(write, changes)
        if add_labels or remove_labels:  # under the row's lock, so that a rival's labels stay
            start = changes.get("labels", write.issue.labels)
            changes = changes | Changes(labels=labels.edited(start, add_labels, remove_labels))
        if reopen and write.issue.status in CLOSED:
            changes = Changes(status=Status.TODO) | changes
        stored = editing.apply(write, changes, text, opening_id) if changes else None
        verdict = None
        if text and not stored:
            stored, verdict = say(write, text, reading, opening_id)
        changed = report_changes(write) if changes else {}
    return Updated(write.snapshot(), changed, stored, verdict)
