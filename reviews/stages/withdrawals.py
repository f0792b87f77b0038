"""Taking approvals back. The decisions stay as they were, and a record of the withdrawal joins each."""

from collections.abc import Collection, Sequence

from reviews.core import authority, comments
from reviews.core.issue_write import IssueWrite
from reviews.locks import ownership
from reviews.models import CLOSED, Comment, Decision, Issue, Status, Withdrawal
from reviews.principals import columns
from reviews.queries.links import awaits_merge
from reviews.refusals import Code, Refusal
from reviews.stages import findings, transitions


def own_approvals(write: IssueWrite) -> list[Decision]:
    """The actor's approvals that can still be taken back, oldest first."""
    own = [vote for vote in write.approvals if vote.actor == write.actor.principal]
    return own if own and is_in_time(write.issue) else []


def is_in_time(issue: Issue) -> bool:
    return issue.status not in CLOSED or (issue.status == Status.DONE and awaits_merge(issue.id))


def withdraw(write: IssueWrite, votes: Sequence[Decision], reason: comments.Text | None) -> list[Withdrawal]:
    """Every check comes before the first write, so a caller may catch a refusal and go on."""
    issue, actor = write.issue, write.actor
    if not all(authority.may_withdraw(actor, issue, vote) for vote in votes):
        raise Refusal(Code.FORBIDDEN, "Only whoever gave an approval, or an admin, may withdraw it.")
    if not is_in_time(issue):
        message = f"The issue is {issue.status}, so it is too late to withdraw. A person can reopen it."
        raise Refusal(Code.STATUS_MISMATCH, message, status=issue.status)
    if not votes or any(vote.id not in issue.standing_vote_ids for vote in votes):
        message = "That is not an approval that stands: it asked for changes, has lapsed, or is withdrawn already."
        raise Refusal(Code.STATUS_MISMATCH, message, status=issue.status)
    if issue.opening_id:
        ownership.assert_pending_review_run_ownership(write)
        ownership.assert_no_sibling_claimed_review(write)

    withdrawals = record(write, votes, comments.store(write, reason) if reason else None)
    transitions.take_back(write, votes)
    ownership.follow_opening(write)
    return withdrawals


def record(write: IssueWrite, votes: Collection[Decision], comment: Comment | None) -> list[Withdrawal]:
    by = columns("actor", write.actor.principal) | {"run_id": write.actor.run_id}
    withdrawals = [Withdrawal(decision=vote, comment=comment, created_at=write.now, **by) for vote in votes]
    write.batch.insert(withdrawals)
    findings.reopen(write, votes)
    stages = {stage.id: stage for stage in write.stages.frozen}
    for vote in votes:
        write.record(
            "issue.approval_withdrawn",
            decisionId=vote.id,
            stageId=stages[vote.stage_id].public_id,
            participant=vote.actor and vote.actor.as_json(),
            commentId=comment and comment.id,
        )
    return withdrawals


def were_all_withdrawn(votes: Collection[Decision]) -> bool:
    return Withdrawal.objects.filter(decision__in=votes).count() == len(votes)
