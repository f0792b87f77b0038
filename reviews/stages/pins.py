"""Whom a pending stage waits for."""

from datetime import datetime, timedelta

from reviews.core.issue_write import IssueWrite
from reviews.models import WakeReason
from reviews.policy import rules
from reviews.principals import Principal
from reviews.queries.people import person_in_charge
from reviews.stages.kinds import is_voted_on, kind_of


def reassign(write: IssueWrite, assignee: Principal | None) -> None:
    """Under review, the pin follows only to someone who can fill a seat. Otherwise the two drift apart."""
    issue, actor = write.issue, write.actor
    issue.assignee = assignee
    if assignee is None or assignee == issue.pinned:
        return
    if issue.escalated:
        # Whoever is pinned now settles the stage alone, so not every member may choose who that is.
        may_hand_over = actor.principal == issue.pinned or actor.is_admin_of(issue.company_id)
        unfit = rules.unfit_to_judge(issue, write.votes)
        follows = may_hand_over and assignee.type == "user" and assignee.id not in unfit
    else:
        follows = assignee in rules.yet_to_vote(write.stage, issue.author_ids, write.votes)
    if follows and write.can_act(assignee):
        pin(write, assignee)


def pin_next(write: IssueWrite) -> None:
    """Pin the first participant who can still vote, passing over paused ones. With none left, escalate."""
    issue = write.issue
    if not (is_voted_on(write.stage) or issue.escalated):
        _wait_without_participants(write)
        return
    candidates = [] if issue.escalated else rules.yet_to_vote(write.stage, issue.author_ids, write.votes)
    if ready := write.available(candidates):
        pin(write, ready[0])
    else:
        escalate(write, "no_participant_left")


def _wait_without_participants(write: IssueWrite) -> None:
    if person := kind_of(write.stage).waits_for(write):
        pin(write, person)
    else:
        write.issue.pinned = write.issue.assignee = None
        write.issue.deadline_at = write.issue.deadline_at or _own_deadline(write, write.now)


def _own_deadline(write: IssueWrite, since: datetime) -> datetime:
    seconds = write.stage.deadline_seconds
    return since + (timedelta(seconds=seconds) if seconds else rules.DEFAULT_DEADLINE)


def escalate(write: IssueWrite, reason: str) -> None:
    issue = write.issue
    person = person_in_charge(issue, avoiding=rules.unfit_to_judge(issue, write.votes))
    issue.escalated = True
    issue.escalated_stage_ids = list({*issue.escalated_stage_ids, write.stage.id})
    pin(write, person, "issue.escalated", reason=reason)


def remind(write: IssueWrite) -> None:
    """An escalated stage has nobody further to go to, so it is brought up again each day."""
    write.issue.deadline_at = write.now + rules.DEFAULT_DEADLINE
    write.record("issue.review_overdue", openingId=write.issue.opening_id, participant=_pinned_json(write))


def pin(
    write: IssueWrite,
    participant: Principal,
    action: str = "issue.stage_pinned",
    since: datetime | None = None,
    reason: str | None = None,
) -> None:
    """A stated deadline runs from the opening, or else from `since`."""
    issue = write.issue
    issue.pinned = issue.assignee = participant
    if issue.escalated:
        issue.deadline_at = write.now + rules.DEFAULT_DEADLINE
    elif since or not (write.stage.deadline_seconds and issue.deadline_at):  # a pause may have moved a stated one
        issue.deadline_at = rules.deadline(write.stage, participant, since or issue.opened_at or write.now, write.now)
        if not issue.deadline_at and kind_of(write.stage).always_has_deadline:
            issue.deadline_at = _own_deadline(write, write.now)
    details: dict[str, object] = {"reason": reason} if reason else {}
    if others := _also_needed(write):
        details["alsoNeeded"] = [each.as_json() for each in others]
    write.record(
        action, openingId=issue.opening_id, stageType=write.stage.type, participant=_pinned_json(write), **details
    )
    write.wake(participant.agent_id, WakeReason.REVIEW_REQUESTED)


def _also_needed(write: IssueWrite) -> list[Principal]:
    """Those whom the pin would go to next, as many as the stage lacks votes besides the pinned one's."""
    issue, stage = write.issue, write.stage
    if issue.escalated or stage.approvals_needed < 2:
        return []
    others = [each for each in rules.yet_to_vote(stage, issue.author_ids, write.votes) if each != issue.pinned]
    return write.available(others)[: max(stage.approvals_needed - len(write.votes) - 1, 0)]


def _pinned_json(write: IssueWrite) -> object:
    return write.issue.pinned and write.issue.pinned.as_json()
