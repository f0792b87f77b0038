"""Applying a set of changes to an issue: what each one means, in each status, for each kind of actor."""

from typing import Any, TypedDict
from uuid import UUID

from reviews.core import authority, comments
from reviews.core.issue_write import IssueWrite
from reviews.issues import abbreviations, graph, labelling
from reviews.locks import ownership
from reviews.models import CLOSED, Blocker, Comment, Issue, Outcome, ReviewStatus, Status, Upset
from reviews.policy.policies import Policy
from reviews.principals import Principal
from reviews.queries.people import deciders_among
from reviews.queries.stages import policy_of
from reviews.refusals import Code, Refusal, invalid, not_found
from reviews.stages import pins, policy_edits, transitions, voting
from reviews.stages.voting import Ballot
from reviews.workspaces import occupancy


class Changes(TypedDict, total=False):
    status: str
    title: str
    description: str
    priority: str
    revision: str
    workspace: str
    review_instructions: str
    labels: list[str]
    parent_id: UUID | None
    blocked_by_ids: list[UUID]
    assignee_agent_id: UUID | None
    assignee_user_id: UUID | None
    responsible_user_id: UUID | None
    policy: Policy


PLAIN_FIELDS = ("title", "description", "priority", "review_instructions")
SUBMITS = (Status.DONE, Status.IN_REVIEW)
NEEDS_LOCK = (Status.IN_PROGRESS, *SUBMITS)


def apply(
    write: IssueWrite, changes: Changes, text: comments.Text | None = None, opening_id: UUID | None = None
) -> Comment | None:
    """Returns the comment if a decision stored it as its reason."""
    issue, status = write.issue, changes.get("status")
    if opening_id and opening_id != issue.opening_id:
        raise voting.stage_changed(write)
    edits = _differences(write, changes)
    if issue.status != Status.IN_REVIEW:
        _refuse_late_verdict(write, status)
        _edit_work(write, edits, status)
    elif not (outcome := as_verdict(status)):
        _edit_under_review(write, edits, cancel=status == Status.CANCELLED)
    else:
        # With a verdict, a revision says which one was read.
        edits.pop("revision", None)
        if write.actor.agent_id and edits:
            raise _only_decide(edits)
        read = abbreviations.expand_read(issue, changes.get("revision"))
        if "labels" in edits:  # first, so that no verdict gets past a stage that they add
            labelling.set_labels(write, edits.pop("labels"))
            if write.changed("opening_id"):
                raise invalid("labels", "These labels add a stage, which restarts the review. Set them, then decide.")
        decision = voting.decide(write, Ballot(outcome, text, opening_id, read))
        set_fields(write, edits)
        return decision.comment
    return None


def as_verdict(status: str | None) -> Outcome | None:
    """What setting this status means while a stage is pending."""
    if status in (None, Status.IN_REVIEW, Status.CANCELLED):
        return None
    return Outcome.APPROVED if status == Status.DONE else Outcome.CHANGES_REQUESTED


def require_no_verdict(write: IssueWrite, changes: Changes) -> None:
    issue = write.issue
    if issue.status == Status.IN_REVIEW and as_verdict(changes.get("status")):
        authority.standing_to_decide(write, write.actor.principal)  # whoever could not vote anyway is told that
        message = "Under review, that status would be a vote, so nothing was saved. Decide on the issue's page."
        raise Refusal(Code.STATUS_MISMATCH, message, status=issue.status)


def require_unchanged(write: IssueWrite, seen: Changes) -> None:
    """`seen` has the values that an edit means to replace."""
    if _differences(write, seen) or seen.get("status", write.issue.status) != write.issue.status:
        raise edit_conflict()


def edit_conflict() -> Refusal:
    return Refusal(Code.STALE_REVISION, "What you edited has been changed since you read it, so nothing was saved.")


def _differences(write: IssueWrite, changes: Changes) -> dict[str, Any]:
    """The fields, other than the status, that differ from the issue's. Clients resend what they have read."""
    issue = write.issue
    edits = {name: value for name, value in changes.items() if name != "status"}
    if "revision" in changes:
        edits["revision"] = abbreviations.expand_new(issue, changes["revision"])
    if "assignee_agent_id" in edits or "assignee_user_id" in edits:
        edits["assignee"] = _wanted_assignee(issue, changes)
        edits.pop("assignee_agent_id", None)
        edits.pop("assignee_user_id", None)

    def differs(name: str, value: Any) -> bool:
        if name == "policy":
            return bool(value != policy_of(issue, write.stages))
        if name == "blocked_by_ids":
            return set(value) != set(Blocker.objects.filter(issue=issue).values_list("blocked_by_id", flat=True))
        return bool(value != getattr(issue, name))

    return {name: value for name, value in edits.items() if differs(name, value)}


def _wanted_assignee(issue: Issue, changes: Changes) -> Principal | None:
    named = Principal.either(changes.get("assignee_agent_id"), changes.get("assignee_user_id"))
    if named or issue.assignee is None or f"assignee_{issue.assignee.type}_id" in changes:
        return named
    return issue.assignee


def _refuse_late_verdict(write: IssueWrite, status: str | None) -> None:
    """A status that was meant as a verdict must not submit, restart or reopen the issue once the stage has closed."""
    issue = write.issue
    if status in (None, Status.CANCELLED) or write.holds_lock:
        return
    if write.overtaken:
        raise voting.stage_changed(write)
    if write.actor.agent_id and (issue.status in CLOSED or issue.assignee not in (None, write.actor.principal)):
        approved_already = status == Status.DONE and issue.review_status == ReviewStatus.COMPLETED
        if approved_already or voting.claimed_opening_id(write):
            raise voting.stage_changed(write)


def _edit_work(write: IssueWrite, edits: dict[str, Any], status: str | None) -> None:
    issue, actor = write.issue, write.actor
    takes_lock = actor.agent_id is not None and status in NEEDS_LOCK and issue.status not in CLOSED
    if issue.status == Status.IN_PROGRESS:
        ownership.assert_checkout_owner(write)
    elif takes_lock and (issue.assignee in (None, actor.principal) or "assignee" not in edits):
        ownership.claim(write)
    authority.require_editor(write)

    if issue.status in CLOSED:
        if status in (None, issue.status, Status.CANCELLED):
            if "revision" in edits:
                raise Refusal(Code.STATUS_MISMATCH, "Reopen the issue to change its revision.", status=issue.status)
        else:
            transitions.reopen(write)
    set_fields(write, edits)
    if takes_lock:
        ownership.claim(write)
    if status and status != issue.status:
        set_status(write, status)


def set_status(write: IssueWrite, status: str) -> None:
    """Outside review. The only way from here to `done` is a submission."""
    if status in SUBMITS:
        transitions.submit(write, status)
    elif status == Status.CANCELLED:
        _cancel(write)
    else:
        write.issue.status = status


def _cancel(write: IssueWrite) -> None:
    if write.actor.agent_id and (write.stages.policy or write.issue.status == Status.IN_REVIEW):
        raise Refusal(Code.POLICY_PROTECTED, "Only a person cancels an issue that has a review policy.")
    transitions.cancel(write)


def _edit_under_review(write: IssueWrite, edits: dict[str, Any], cancel: bool) -> None:
    issue, me = write.issue, write.actor.principal
    if me and me.type == "agent" and not cancel:
        is_author = me.id in issue.author_ids
        if "policy" in edits:
            raise Refusal(Code.POLICY_PROTECTED, "An agent cannot change the policy of an issue under review.")
        if edits.keys() - ({"revision"} if is_author else set()):
            raise _only_decide(edits)
        if not is_author:
            if me not in (issue.assignee, issue.pinned):
                raise _only_decide(edits)
            ownership.assert_pending_review_run_ownership(write)
    if cancel:
        _cancel(write)
    set_fields(write, edits)


def _only_decide(edits: dict[str, Any]) -> Refusal:
    return Refusal(
        Code.FORBIDDEN,
        "Under review, an agent may decide the stage, or as an author set the revision, and nothing else.",
        fields=sorted(edits),
    )


def set_fields(write: IssueWrite, edits: dict[str, Any]) -> None:
    """Set fields that the actor has the right to edit."""
    issue = write.issue
    for name in edits.keys() & PLAIN_FIELDS:
        setattr(issue, name, edits[name])
    if "workspace" in edits:
        if write.holder:
            occupancy.require_unreserved(issue.company_id, edits["workspace"])
        issue.workspace, issue.workspace_from_run = edits["workspace"], False
    if "labels" in edits:
        labelling.set_labels(write, edits["labels"])
    if "parent_id" in edits:
        graph.set_parent(write, edits["parent_id"])
        labelling.inherit(write)
    if "blocked_by_ids" in edits:
        graph.set_blockers(write, edits["blocked_by_ids"])
        write.record("issue.blockers_changed", blockedByIssueIds=edits["blocked_by_ids"])
    if "policy" in edits:
        policy_edits.change_policy(write, edits["policy"])
    if "responsible_user_id" in edits:
        _set_responsible(write, edits["responsible_user_id"])
    if "revision" in edits:
        set_revision(write, edits["revision"])
    if "assignee" in edits:
        _assign(write, edits["assignee"])


def set_revision(write: IssueWrite, revision: str) -> None:
    issue, actor = write.issue, write.actor
    issue.revision = revision
    write.add_contributor()
    if actor.agent_id:
        issue.reviser_ids = []
    elif actor.user_id and actor.user_id not in issue.reviser_ids:
        issue.reviser_ids.append(actor.user_id)
    if issue.status == Status.IN_REVIEW:
        transitions.require_revision(revision, write.stages.frozen)
        transitions.restart(write, Upset.REVISED)


def _set_responsible(write: IssueWrite, user_id: UUID | None) -> None:
    if write.actor.agent_id:
        raise Refusal(Code.FORBIDDEN, "Only a person changes responsibleUserId.")
    if user_id and not deciders_among(write.issue.company_id, [Principal.user(user_id)]):
        raise not_found("member or admin", field="responsibleUserId")
    write.issue.responsible_user_id = user_id
    write.add_arranger()


def _assign(write: IssueWrite, assignee: Principal | None) -> None:
    if assignee and write.can_act(assignee) is None:
        what, field = ("agent", "assigneeAgentId") if assignee.agent_id else ("member or admin", "assigneeUserId")
        raise not_found(what, field=field)
    if write.issue.status == Status.IN_REVIEW:
        pins.reassign(write, assignee)
    else:
        write.issue.assignee = assignee
