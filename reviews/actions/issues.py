"""Creating and updating issues."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction

from reviews import authority, comments, editing, graph, liveness, ownership, policies, sql, staging, workspaces
from reviews.actions.comments import Verdict, say
from reviews.actors import Actor
from reviews.editing import Changes
from reviews.models import CLOSED, Comment, Company, Issue, Status
from reviews.policies import Policy
from reviews.principals import Principal, columns
from reviews.queries.issues import Snapshot
from reviews.queries.stages import Stages, policy_of
from reviews.refusals import Code, Refusal, not_found
from reviews.transaction import finish, lock_issues, require_not_held, writing
from reviews.verdicts import read_verdict
from reviews.writes import IssueWrite

_NEXT_NUMBER = """
    UPDATE reviews_issuecounter SET last_number = last_number + 1 WHERE company_id = %s
    RETURNING last_number, clock_timestamp()
"""

# The columns whose changes are reported, under the names that the API gives them.
REPORTED = {
    "title": "title",
    "description": "description",
    "status": "status",
    "priority": "priority",
    "revision": "revision",
    "workspace": "workspace",
    "parent_id": "parentId",
    "assignee_agent_id": "assigneeAgentId",
    "assignee_user_id": "assigneeUserId",
    "responsible_user_id": "responsibleUserId",
    "review_instructions": "reviewRequest",
}


@dataclass(frozen=True)
class Updated:
    snapshot: Snapshot
    changes: dict[str, dict[str, Any]]
    comment: Comment | None
    verdict: Verdict | None


def create_issue(actor: Actor, company: Company, fields: Changes) -> Snapshot:
    """A new issue starts in the backlog and is then edited, so that creation gets around no rule."""
    edits: dict[str, Any] = {name: value for name, value in fields.items() if value not in (None, "", [])}
    assignee = Principal.either(edits.pop("assignee_agent_id", None), edits.pop("assignee_user_id", None))
    status = edits.pop("status", Status.TODO if assignee else Status.BACKLOG)
    given, parent_id = edits.pop("policy", None), edits.pop("parent_id", None)
    if given:
        staging.check_policy(company.id, given)
    default = Policy.from_json(company.default_policy)
    claims = actor.agent_id and status in editing.NEEDS_LOCK

    with transaction.atomic():
        if claims and "workspace" in edits:
            workspaces.lock(company.id)
        write = _insert(actor, company, edits.pop("title"), parent_id)
        staging.store_policy(write, policies.at_creation(given, default, by_admin=actor.is_admin_of(company.id)))
        graph.set_parent(write, parent_id)
        if edits.get("responsible_user_id") == write.issue.responsible_user_id:
            edits.pop("responsible_user_id", None)
        editing.set_fields(write, edits | ({"assignee": assignee} if assignee else {}))
        if claims:
            ownership.claim(write)
        editing.set_status(write, status)
        write.events[0].details |= {"status": write.issue.status, "assigneeAgentId": write.issue.assignee_agent_id}
        finish(write)
    return write.snapshot()


def _insert(actor: Actor, company: Company, title: str, parent_id: UUID | None) -> IssueWrite:
    # The parent's row lock keeps a cascade from missing the new child.
    parent = lock_issues(company.id, [parent_id]).get(parent_id) if parent_id else None
    if parent_id and not parent:
        raise not_found("parent issue", field="parentId")
    run = None
    if actor.run_id:
        run, now = liveness.lock_run(actor.run_id)
        liveness.prove_live(actor, run, now)
    if parent:
        require_not_held(parent)
    authority.require_writer(actor, company.id)

    ((number, created_at),) = sql.rows(_NEXT_NUMBER, [company.id])
    issue = Issue(
        company_id=company.id,
        number=number,
        identifier=f"{company.issue_prefix}-{number}",
        title=title,
        **columns("creator", actor.principal),
        responsible_user_id=actor.user_id or (parent.responsible_user_id if parent else None),
        created_at=created_at,
        updated_at=created_at,
    )
    batch = sql.Batch()
    lock = ownership.create_lock(issue, batch)
    sql.insert([issue], batch)
    write = IssueWrite(actor, issue, lock, holder=None, run=run, now=created_at, is_new=True)
    write.stages = Stages()
    write.record("issue.created", identifier=issue.identifier, title=title)
    return write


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
) -> Updated:
    """Edit, submit, decide, cancel or reopen, with a comment in the same transaction."""
    text = comments.Text.read(comment, client_request_id) if comment.strip() else None
    # A status speaks for itself. Without one, the comment may carry a verdict.
    reading = read_verdict(comment) if text and "status" not in changes else None
    only_talks = not changes and not reopen and not (reading and reading.outcome)
    with writing(
        actor,
        seen,
        rewires="parent_id" in changes or "blocked_by_ids" in changes,
        names_workspace=bool(changes.get("workspace")),
        parent_id=changes.get("parent_id"),
        even_if_held=only_talks,
    ) as write:
        if seen_policy:
            policies.require_unchanged(seen_policy, policy_of(write.issue, write.stages))
        if reopen and write.issue.status in CLOSED:
            changes = Changes(status=Status.TODO) | changes
        stored = editing.apply(write, changes, text, opening_id) if changes else None
        verdict = None
        if text and not stored:
            stored, verdict = say(write, text, reading, opening_id)
        changed = _report_changes(write) if changes else {}
    return Updated(write.snapshot(), changed, stored, verdict)


def push_revision(actor: Actor, seen: Issue, revision: str) -> Snapshot:
    """New commits reached the issue's pull request. That is a fact, so it needs no authority and passes the guards."""
    with writing(actor, seen) as write:
        if write.issue.status in CLOSED:
            raise Refusal(Code.STATUS_MISMATCH, f"The issue is {write.issue.status}.", status=write.issue.status)
        if revision != write.issue.revision:
            editing.set_revision(write, revision)
            _report_changes(write)
    return write.snapshot()


def _report_changes(write: IssueWrite) -> dict[str, dict[str, Any]]:
    changes = {
        name: {"from": write.before[column] or None, "to": getattr(write.issue, column) or None}
        for column, name in REPORTED.items()
        if write.changed(column)
    }
    if changes:
        write.record("issue.updated", identifier=write.issue.identifier, changes=changes)
    return changes
