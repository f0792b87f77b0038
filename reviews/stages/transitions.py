"""Moving an issue through its stages. Callers have already settled authority and the guards."""

from collections.abc import Collection
from uuid import UUID

from reviews.core import comments
from reviews.core.issue_write import IssueWrite
from reviews.locks import recoveries
from reviews.models import Decision, Outcome, ReviewStatus, Stage, Status, Upset, WakeReason
from reviews.policy import rules
from reviews.policy.rules import Step
from reviews.queries.links import awaits_merge
from reviews.refusals import Code, Refusal
from reviews.stages import additions, approvals, flags, openings, pins, resets, seats
from reviews.stages.kinds import is_voted_on, kind_of
from reviews.stages.kinds.base import Ruling


def submit(write: IssueWrite, status: str, *, to_override: bool = False) -> None:
    """Freeze the policy and open its first stage that is not yet approved. With no stages, done is done.

    Stages that an admin is about `to_override` need neither a revision nor anyone who could vote. Nor is that
    admin an author of another's issue, so they can still vote if it is reopened.
    """
    issue, stages = write.issue, additions.for_submission(write)
    if not stages and status == Status.IN_REVIEW:
        raise Refusal(Code.NO_ELIGIBLE_PARTICIPANT, "The issue has no stages to review it. Add one, or set it to done.")
    if not to_override:
        require_revision(issue.revision, stages)
    if not to_override or issue.assignee == write.actor.principal:
        write.add_author(write.actor.id)
    seats.take_back_from_authors(write)
    # A rule's stage escalates instead, since no edit of this issue could staff it.
    voted_on = filter(is_voted_on, write.stages.policy)
    if not to_override and (stage := rules.understaffed(voted_on, issue.author_ids)):
        by_admin = write.actor.is_admin_of(issue.company_id)
        advice = "Add one, or close the issue with an override." if by_admin else "Ask an admin to add one."
        raise Refusal(
            Code.NO_ELIGIBLE_PARTICIPANT,
            f"Stage {stages.index(stage) + 1} has too few participants who are not authors. {advice}",
            stageId=stage.public_id,
            approvalsNeeded=stage.approvals_needed,
        )
    issue.submitter, issue.submission = write.actor.principal, issue.submission + 1
    issue.frozen_stage_ids, write.stages.frozen = [stage.id for stage in stages], stages
    approvals.carry(write)
    issue.reviewed_revision = issue.revision
    write.record("issue.submitted", submission=issue.submission, revision=issue.revision or None)
    _advance(write)


def require_revision(revision: str, stages: Collection[Stage]) -> None:
    if not revision and any(kind_of(stage).needs_revision for stage in stages):
        raise Refusal(Code.REVISION_REQUIRED, "A check or a merge is of one commit. Give its id as the revision.")


def restart(write: IssueWrite, cause: str | None = None) -> None:
    """What is under review has changed, so no approval stands."""
    issue = write.issue
    openings.close(write)
    resets.apply(issue, resets.no_approvals())
    issue.reviewed_revision = issue.revision
    write.record("issue.review_restarted", revision=issue.revision, cause=cause)
    additions.extend_submission(write)
    _advance(write)


def void_approvals(write: IssueWrite, cause: str) -> None:
    """What was approved has changed, at any point in the issue's life. `cause` is an `Upset`."""
    issue = write.issue
    if issue.status == Status.IN_REVIEW:
        restart(write, cause)
    elif issue.status != Status.DONE:
        resets.apply(issue, resets.no_approvals())
    elif issue.frozen_stage_ids and awaits_merge(issue.id):
        issue.standing_vote_ids = []
        _revoke(write, cause)


def apply_rules(write: IssueWrite) -> None:
    """A label or a path has come to light."""
    issue = write.issue
    if issue.status not in (Status.IN_REVIEW, Status.DONE) or not additions.are_missing(write):
        return
    if issue.frozen_stage_ids:
        void_approvals(write, Upset.RULE_MATCHED)
    elif awaits_merge(issue.id):
        flags.flag(write, Upset.RULE_MATCHED)


def take_back(write: IssueWrite, votes: Collection[Decision]) -> None:
    """Empty these seats. The review goes back to the first stage that this leaves unpassed."""
    issue = write.issue
    approvals.drop(write, votes)
    if issue.status == Status.DONE:
        _revoke(write, Upset.WITHDRAWN)
    elif issue.opening_id and rules.first_unpassed(write.stages.frozen, issue.passed_stage_ids) != write.stage:
        openings.close(write)
        _advance(write)


def _revoke(write: IssueWrite, cause: str) -> None:
    """Others may have built on a done issue, so it stays done. But its review no longer clears a merge."""
    if cause == Upset.OBJECTED:
        write.issue.review_status = ReviewStatus.CHANGES_REQUESTED
    elif write.issue.review_status == ReviewStatus.COMPLETED:
        write.issue.review_status = ReviewStatus.IDLE
    flags.flag(write, cause)


def apply(write: IssueWrite, decision: Decision, instead_of: Collection[Decision] = ()) -> None:
    """An objection comes `instead_of` the approvals that its giver had given, and may be to a stage that has passed."""
    issue = write.issue
    issue.last_decision_id, issue.last_decision_outcome = decision.id, decision.outcome
    approvals.drop(write, instead_of)
    if issue.status == Status.DONE:
        _revoke(write, Upset.OBJECTED)
        return
    if issue.stage_id != decision.stage_id:  # the pending stage has its say before it is forgotten
        kind_of(write.stage).closing(write)
    issue.stage_id = decision.stage_id
    if decision.outcome == Outcome.APPROVED:
        issue.standing_vote_ids.append(decision.id)
    else:
        _count_round(write)
    if decision.actor_user_id:
        issue.rounds = issue.objecting_stage_index = 0
    _take(write, rules.step_after(decision, issue, write.stage, approvals=len(write.votes)), decision.comment_id)


def _count_round(write: IssueWrite) -> None:
    issue, stage = write.issue, write.stage
    kept = set(issue.passed_stage_ids) - {stage.id}
    approvals.drop(write, [vote for vote in write.approvals if vote.stage_id not in kept])
    issue.rounds += 1
    issue.objecting_stage_index = max(issue.frozen_stage_ids.index(stage.id), issue.objecting_stage_index)


def _take(write: IssueWrite, step: Step, comment_id: UUID | None = None) -> None:
    issue, stage = write.issue, write.stage
    match step:
        case Step.MOVE_PIN:
            pins.pin_next(write)
        case Step.PASS:
            # Passing an earlier stage again does not end a later stage's run of objections, or two could loop.
            if issue.frozen_stage_ids.index(stage.id) >= issue.objecting_stage_index:
                issue.rounds = issue.objecting_stage_index = 0
            issue.passed_stage_ids.append(stage.id)
            _settle_stage(write)
            _advance(write)
        case Step.SEND_BACK:
            _settle_stage(write)
            issue.status, issue.review_status = Status.IN_PROGRESS, ReviewStatus.CHANGES_REQUESTED
            issue.assignee = issue.submitter
            write.wake(issue.submitter_agent_id, WakeReason.CHANGES_REQUESTED, comment_id=comment_id)
        case Step.ESCALATE:
            openings.close(write)
            _open(write, stage, escalation="round_cap")


def reconsider(write: IssueWrite) -> None:
    """The facts may have changed. A check that is only run again interrupts no reviewer, but does hold up a merge."""
    issue = write.issue
    if issue.status != Status.IN_REVIEW or issue.hold_id:
        return
    stage, frozen = write.stage, write.stages.frozen
    lapsed = [
        ruling for each, ruling in approvals.lapsed_stages(write).items() if each in frozen[: frozen.index(stage)]
    ]
    if any(ruling.step == "fail" or kind_of(stage).is_final for ruling in lapsed):
        with write.as_system():
            openings.close(write)
            _advance(write)
    else:
        follow(write, kind_of(stage).judge(write, stage))


def follow(write: IssueWrite, ruling: Ruling) -> None:
    """Act on a ruling about the pending stage."""
    if not _settles(write, ruling, write.issue.escalated) and ruling.step == "stuck" and not write.issue.escalated:
        _escalate(write, ruling)


def _settles(write: IssueWrite, ruling: Ruling, is_escalated: bool) -> bool:
    """A failure that has already brought the stage to a person is left to them."""
    issue, stage = write.issue, write.stage
    facts = {"openingId": issue.opening_id, "stageId": stage.public_id, "stageType": stage.type}
    with write.as_system():
        if ruling.step == "pass":
            write.record("issue.stage_passed", **facts, revision=issue.revision)
            _take(write, Step.PASS)
            return True
        if ruling.step == "fail" and not (is_escalated and rules.is_capped(issue)):
            comment = comments.store(write, comments.Text.plain(ruling.output))
            write.record("issue.stage_failed", **facts, revision=issue.revision, reason=ruling.reason)
            issue.last_decision_id, issue.last_decision_outcome = None, Outcome.CHANGES_REQUESTED
            _count_round(write)
            _take(write, Step.ESCALATE if rules.is_capped(issue) else Step.SEND_BACK, comment.id)
            return True
    return False


def _escalate(write: IssueWrite, ruling: Ruling) -> None:
    with write.as_system():
        if ruling.output:
            comments.store(write, comments.Text.plain(ruling.output))
        pins.escalate(write, ruling.reason)


def cancel(write: IssueWrite) -> None:
    in_review = write.issue.status == Status.IN_REVIEW
    if in_review:
        openings.close(write)
    else:
        recoveries.resolve_as_moot(write)
    resets.apply(write.issue, resets.cancelled(write.now, in_review=in_review))
    write.record("issue.cancelled")


def reopen(write: IssueWrite) -> None:
    """Back to `todo`, with whoever submitted it, and with every stage to pass again."""
    issue = write.issue
    resets.apply(issue, resets.reopened())
    issue.assignee = issue.submitter or issue.assignee
    write.record("issue.reopened")


def _advance(write: IssueWrite) -> None:
    issue = write.issue
    for lapsed in approvals.lapsed_stages(write):
        issue.passed_stage_ids.remove(lapsed.id)
    if stage := rules.first_unpassed(write.stages.frozen, issue.passed_stage_ids):
        _open(write, stage, escalation="still_escalated" if stage.id in issue.escalated_stage_ids else None)
        return
    if not write.before["opening_id"]:
        recoveries.resolve_as_moot(write)
    issue.status, issue.completed_at, issue.stage_id = Status.DONE, write.now, None
    issue.review_status = ReviewStatus.COMPLETED if issue.frozen_stage_ids else ""
    flags.clear(write)
    write.record("issue.completed")


def _open(write: IssueWrite, stage: Stage, escalation: str | None) -> None:
    openings.begin(write, stage)
    ruling = kind_of(stage).judge(write, stage)
    if _settles(write, ruling, bool(escalation)):
        return
    if ruling.step == "stuck":
        _escalate(write, ruling)
    elif escalation:
        pins.escalate(write, escalation)
    else:
        pins.pin_next(write)


def _settle_stage(write: IssueWrite) -> None:
    """This stage has ended, and with it any escalation."""
    issue = write.issue
    issue.escalated_stage_ids = [id for id in issue.escalated_stage_ids if id != issue.stage_id]
    openings.close(write)
