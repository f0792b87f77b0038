"""Deciding a stage outright, taking an approval back, and handing a review on."""

from collections.abc import Collection, Sequence
from uuid import UUID

from reviews.actors import Actor
from reviews.core import authority, comments
from reviews.issues.abbreviations import expand_read
from reviews.issues.reporting import report_changes
from reviews.issues.transaction import writing
from reviews.models import Decision, Issue, Status, Withdrawal
from reviews.principals import Principal
from reviews.queries.issues import Snapshot
from reviews.stages import flags, seats, transitions, voting, withdrawals
from reviews.stages.findings import Draft
from reviews.stages.voting import Ballot


def decide(
    actor: Actor,
    seen: Issue,
    *,
    outcome: str,
    comment: str = "",
    opening_id: UUID | None = None,
    revision: str | None = None,
    override: bool = False,
    findings: Sequence[Draft] = (),
    resolves: Collection[UUID] = (),
) -> Decision:
    reason = comments.Text.read(comment, sent_with=outcome)
    with writing(actor, seen) as write:
        has_closed = write.issue.submission and write.issue.status != Status.IN_REVIEW
        if has_closed and not voting.regretted_approvals(write, outcome):
            raise voting.stage_changed(write)
        read = expand_read(write.issue, revision)
        return voting.decide(write, Ballot(outcome, reason, opening_id, read, override, findings, resolves))


def withdraw(actor: Actor, seen: Issue, decision: Decision, *, comment: str = "") -> Withdrawal:
    """It can only keep work from passing, so a hold does not bar it."""
    reason = _optional(comment)
    with writing(actor, seen, despite_tree_hold=True) as write:
        return withdrawals.withdraw(write, [decision], reason)[0]


def delegate(
    actor: Actor, seen: Issue, to: Principal, *, comment: str = "", opening_id: UUID | None = None
) -> Snapshot:
    reason = _optional(comment)
    with writing(actor, seen) as write:
        if opening_id != write.issue.opening_id if opening_id else write.overtaken:
            raise voting.stage_changed(write)
        seats.delegate(write, to)
        if reason:
            comments.store(write, reason)
        report_changes(write)
    return write.snapshot()


def dismiss_flag(actor: Actor, seen: Issue) -> Snapshot:
    """Take the issue out of the queue. It restores no approval."""
    with writing(actor, seen, despite_tree_hold=True) as write:
        authority.require_flagged_or_admin(actor, write.issue)
        flags.clear(write)
        transitions.reconsider(write)
    return write.snapshot()


def _optional(comment: str) -> comments.Text | None:
    return comments.Text.read(comment) if comment.strip() else None
