"""Moving an issue through its stages. Callers have already settled authority and the guards."""

from uuid import UUID

from reviews import recoveries, sql, workflow
from reviews.models import Decision, Opening, Outcome, ReviewStatus, Stage, Status, WakeReason
from reviews.principals import Principal
from reviews.queries.people import available, person_in_charge
from reviews.refusals import Code, Refusal
from reviews.workflow import Step
from reviews.writes import IssueWrite


def submit(write: IssueWrite, status: str) -> None:
    """Freeze the policy and open its first stage that is not yet approved. With no policy, done is done."""
    issue, stages = write.issue, write.stages.policy
    if not stages and status == Status.IN_REVIEW:
        raise Refusal(Code.NO_ELIGIBLE_PARTICIPANT, "The issue has no stages to review it. Add one, or set it to done.")
    write.add_author(write.actor.id)
    if stage := workflow.understaffed(stages, issue.author_ids):
        raise Refusal(
            Code.NO_ELIGIBLE_PARTICIPANT,
            f"Stage {stages.index(stage) + 1} has too few participants who are not authors. Ask an admin to add one.",
            stageId=stage.public_id,
            approvalsNeeded=stage.approvals_needed,
        )
    issue.submitter, issue.submission = write.actor.principal, issue.submission + 1
    issue.frozen_stage_ids, write.stages.frozen = [stage.id for stage in stages], stages
    issue.passed_stage_ids = _approvals_that_stand(write)
    issue.reviewed_revision = issue.revision
    write.record("issue.submitted", submission=issue.submission, revision=issue.revision or None)
    _advance(write)


def _approvals_that_stand(write: IssueWrite) -> list[UUID]:
    issue = write.issue
    passed = [id for id in issue.passed_stage_ids if id in issue.frozen_stage_ids]
    if not passed or issue.revision != issue.reviewed_revision:
        return []
    # A reviewer who has since taken over the work must not be carried by their own earlier vote.
    votes = Decision.objects.filter(issue=issue, stage__in=passed, outcome=Outcome.APPROVED, seat__isnull=False)
    tainted = {vote.stage_id for vote in votes if vote.actor and vote.actor.id in issue.author_ids}
    return [id for id in passed if id not in tainted]


def restart(write: IssueWrite) -> None:
    """The revision changed under a pending stage, so no approval stands."""
    issue = write.issue
    _close_opening(write)
    issue.passed_stage_ids, issue.reviewed_revision = [], issue.revision
    write.record("issue.review_restarted", revision=issue.revision)
    _advance(write)


def apply(write: IssueWrite, decision: Decision) -> None:
    issue, stage = write.issue, write.stage
    index = issue.frozen_stage_ids.index(stage.id)
    issue.last_decision_id, issue.last_decision_outcome = decision.id, decision.outcome
    if decision.actor_user_id:
        issue.rounds = issue.objecting_stage_index = 0
    elif decision.outcome == Outcome.CHANGES_REQUESTED:
        issue.rounds, issue.objecting_stage_index = issue.rounds + 1, max(index, issue.objecting_stage_index)

    match workflow.step_after(decision, issue, stage, approvals=len(write.votes)):
        case Step.MOVE_PIN:
            pin_next(write)
        case Step.PASS:
            # Passing an earlier stage again does not end a later stage's run of objections, or two could loop.
            if index >= issue.objecting_stage_index:
                issue.rounds = issue.objecting_stage_index = 0
            issue.passed_stage_ids = [*issue.passed_stage_ids, stage.id]
            _settle_stage(write)
            _advance(write)
        case Step.SEND_BACK:
            _settle_stage(write)
            issue.status, issue.review_status = Status.IN_PROGRESS, ReviewStatus.CHANGES_REQUESTED
            issue.assignee = issue.submitter
            write.wake(issue.submitter_agent_id, WakeReason.CHANGES_REQUESTED, comment_id=decision.comment_id)
        case Step.ESCALATE:
            _close_opening(write)
            _open(write, stage, escalation="round_cap")


def cancel(write: IssueWrite) -> None:
    issue = write.issue
    if issue.status == Status.IN_REVIEW:
        _close_opening(write)
        issue.review_status = ReviewStatus.IDLE
    else:
        recoveries.resolve_as_moot(write)
    issue.status, issue.completed_at, issue.cancelled_at = Status.CANCELLED, None, write.now
    write.record("issue.cancelled")


def reopen(write: IssueWrite) -> None:
    """Back to `todo`, with whoever submitted it, and with every stage to pass again."""
    issue = write.issue
    issue.status, issue.completed_at, issue.cancelled_at = Status.TODO, None, None
    issue.review_status, issue.stage_id, issue.rounds, issue.objecting_stage_index = "", None, 0, 0
    issue.frozen_stage_ids, issue.passed_stage_ids, issue.escalated_stage_ids = [], [], []
    issue.last_decision_id, issue.last_decision_outcome = None, ""
    issue.assignee = issue.submitter or issue.assignee
    write.record("issue.reopened")


def reassign(write: IssueWrite, assignee: Principal | None) -> None:
    """Under review, the pin follows only to someone who can fill a seat. Otherwise the two drift apart."""
    issue, actor = write.issue, write.actor
    issue.assignee = assignee
    if assignee is None or assignee == issue.pinned:
        return
    if issue.escalated:
        # Whoever is pinned now settles the stage alone, so not every member may choose who that is.
        may_hand_over = actor.principal == issue.pinned or actor.is_admin_of(issue.company_id)
        spent = workflow.spent_ids(issue.author_ids, write.votes)
        follows = may_hand_over and assignee.type == "user" and assignee.id not in spent
    else:
        follows = assignee in workflow.yet_to_vote(write.stage, issue.author_ids, write.votes)
    if follows and available(issue.company_id, [assignee]):
        _pin(write, assignee)


def pin_next(write: IssueWrite) -> None:
    """Pin the first participant who can still vote, passing over paused ones. With none left, escalate."""
    issue = write.issue
    candidates = [] if issue.escalated else workflow.yet_to_vote(write.stage, issue.author_ids, write.votes)
    if ready := available(issue.company_id, candidates):
        _pin(write, ready[0])
    else:
        escalate(write, "no_participant_left")


def escalate(write: IssueWrite, reason: str) -> None:
    issue = write.issue
    person = person_in_charge(issue, avoiding=workflow.spent_ids(issue.author_ids, write.votes))
    issue.escalated = True
    issue.escalated_stage_ids = list({*issue.escalated_stage_ids, write.stage.id})
    _pin(write, person, "issue.escalated", reason=reason)


def remind(write: IssueWrite) -> None:
    """An escalated stage has nobody further to go to, so it is brought up again each day."""
    write.issue.deadline_at = write.now + workflow.DEFAULT_DEADLINE
    write.record("issue.review_overdue", openingId=write.issue.opening_id, participant=_pinned_json(write))


def _advance(write: IssueWrite) -> None:
    issue = write.issue
    if stage := workflow.first_unpassed(write.stages.frozen, issue.passed_stage_ids):
        _open(write, stage, escalation="still_escalated" if stage.id in issue.escalated_stage_ids else None)
        return
    if not write.before["opening_id"]:
        recoveries.resolve_as_moot(write)
    issue.status, issue.completed_at, issue.stage_id = Status.DONE, write.now, None
    issue.review_status = ReviewStatus.COMPLETED if issue.frozen_stage_ids else ""
    write.record("issue.completed")


def _open(write: IssueWrite, stage: Stage, escalation: str | None) -> None:
    issue = write.issue
    opening = Opening(issue_id=issue.id, stage_id=stage.id, revision=issue.revision, opened_at=write.now)
    sql.insert([opening])
    issue.status, issue.review_status = Status.IN_REVIEW, ReviewStatus.PENDING
    issue.stage_id, issue.opening_id, issue.opened_at = stage.id, opening.id, write.now
    write.record(
        "issue.stage_opened",
        openingId=opening.id,
        stageId=stage.public_id,
        stageIndex=issue.frozen_stage_ids.index(stage.id),
        revision=issue.revision or None,
    )
    if escalation:
        escalate(write, escalation)
    else:
        pin_next(write)


def _pin(write: IssueWrite, participant: Principal, action: str = "issue.stage_pinned", **details: str) -> None:
    issue = write.issue
    issue.pinned = issue.assignee = participant
    if issue.escalated:
        issue.deadline_at = write.now + workflow.DEFAULT_DEADLINE
    elif not (write.stage.deadline_seconds and issue.deadline_at):  # a stated one stands, as a pause may have moved it
        issue.deadline_at = workflow.deadline(write.stage, participant, issue.opened_at or write.now, write.now)
    write.record(action, openingId=issue.opening_id, participant=_pinned_json(write), **details)
    write.wake(participant.agent_id, WakeReason.REVIEW_REQUESTED)


def _pinned_json(write: IssueWrite) -> object:
    return write.issue.pinned and write.issue.pinned.as_json()


def _settle_stage(write: IssueWrite) -> None:
    """A decision has ended this stage, and with it any escalation."""
    issue = write.issue
    issue.escalated_stage_ids = [id for id in issue.escalated_stage_ids if id != issue.stage_id]
    _close_opening(write)


def _close_opening(write: IssueWrite) -> None:
    issue = write.issue
    sql.execute("UPDATE reviews_opening SET closed_at = %s WHERE id = %s", [write.now, issue.opening_id])
    issue.opening_id = issue.opened_at = issue.deadline_at = issue.pinned = None
    issue.escalated = False
    recoveries.resolve_as_moot(write)
