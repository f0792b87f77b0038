"""Handing the pinned seat of a stage to somebody else. The policy still lists its first holder."""

from dataclasses import replace
from uuid import UUID

from reviews.core import authority
from reviews.core.issue_write import IssueWrite
from reviews.models import Participant, Stage, Status
from reviews.policy import rules
from reviews.policy.policies import Seat
from reviews.principals import Principal
from reviews.queries.people import deciders_among
from reviews.queries.stages import terms_of
from reviews.refusals import Code, Refusal, not_found
from reviews.stages import pins
from reviews.stages.kinds import kind_of


def delegate(write: IssueWrite, to: Principal) -> None:
    issue = write.issue
    if issue.opening_id is None:
        raise Refusal(
            Code.STATUS_MISMATCH, "No stage is pending, so there is no review to hand on.", status=issue.status
        )
    authority.require_pinned_or_admin(write.actor, issue)
    _require_fit(write, to)
    previous = issue.pinned
    if write.stage.seats and not issue.escalated:
        _hand_over(write, write.stage, [seat for seat in write.stage.seats if seat.occupant == previous], to)
    elif to.type == "agent":
        _end_escalation(write, to)
    was = previous and previous.as_json()
    write.record("issue.delegated", openingId=issue.opening_id, previous=was, participant=to.as_json())
    pins.pin(write, to, since=write.now)


def succeed(write: IssueWrite, stage: Stage, leaver: Principal, to: Principal) -> None:
    """Give a leaver's seat away, in a stage that need not be pending."""
    issue = write.issue
    is_pinned = issue.pinned == leaver and stage.id == issue.stage_id
    seats = [seat for seat in stage.seats if seat.occupant == leaver]
    if not (seats or is_pinned):
        return
    votes = [vote for vote in write.approvals if vote.stage_id == stage.id]
    is_at_work = issue.assignee == to and issue.status != Status.IN_REVIEW
    if is_at_work or to.id in rules.unfit_to_judge(issue, ()):
        raise Refusal(Code.SELF_REVIEW, "The successor has a hand in this work, and so cannot review it.")
    if stage.approvals_needed > 1 and leaver.id in rules.ineligible_ids((), votes):
        raise Refusal(Code.ALREADY_DECIDED, "That seat has voted, and would count twice towards its quorum.")
    if seats and kind_of(stage).problem_with(replace(terms_of(stage), seats=(Seat(to),))):
        raise Refusal(Code.NO_ELIGIBLE_PARTICIPANT, f"The successor cannot have a seat in a {stage.type} stage.")
    if is_pinned:
        delegate(write, to)
    if seats := [seat for seat in seats if seat.occupant == leaver]:
        _hand_over(write, stage, seats, to)
    if not is_pinned:
        details = {"previous": leaver.as_json(), "participant": to.as_json()}
        write.record("issue.delegated", openingId=None, stageId=stage.public_id, **details)
        if stage.id == issue.stage_id and _waits_for_a_participant(write):
            _end_escalation(write, to)
            pins.pin_next(write)


def _waits_for_a_participant(write: IssueWrite) -> bool:
    """Whether the stage went to a person only because nobody was left to vote."""
    escalations = write.issue.events.filter(action="issue.escalated", details__openingId=str(write.issue.opening_id))
    return write.issue.escalated and {*escalations.values_list("details__reason", flat=True)} == {"no_participant_left"}


def _require_fit(write: IssueWrite, to: Principal) -> None:
    issue, field = write.issue, f"{to.type}Id"
    can_act = deciders_among(issue.company_id, [to])
    if not can_act:
        raise not_found("agent" if to.agent_id else "member or admin", field=field)
    if to.agent_id and not write.stage.seats:
        message = "No vote settles this stage, so there is no seat for an agent. Choose a person."
        raise Refusal(Code.NO_ELIGIBLE_PARTICIPANT, message, field=field)
    if to.id in issue.author_ids:
        raise Refusal(Code.SELF_REVIEW, "They are an author of this work. Choose somebody else.", field=field)
    if to.id in rules.ineligible_ids(issue.author_ids, write.votes):
        raise Refusal(
            Code.ALREADY_DECIDED, "Their vote in this stage has been cast. Choose somebody else.", field=field
        )
    if issue.escalated and to.id in rules.unfit_to_judge(issue, write.votes):
        message = "They set the revision, or changed who settles this review, so it cannot be left to them alone."
        raise Refusal(Code.SELF_REVIEW, message, field=field)
    if not can_act[to]:
        raise Refusal(Code.NO_ELIGIBLE_PARTICIPANT, "That agent is paused. Resume it, or choose another.", field=field)
    if to == issue.pinned:
        message = "The stage already waits for them. To stop a run that hangs, cancel it or force the release."
        raise Refusal(Code.INVALID_REQUEST, message, field=field)


def _end_escalation(write: IssueWrite, agent: Principal) -> None:
    """An agent never settles a stage alone, so it needs a seat, and the stage its quorum."""
    issue, stage = write.issue, write.stage
    if agent not in stage.principals:
        voted = rules.ineligible_ids((), write.votes)
        empty = [each for each in stage.principals if each.id not in voted]
        # The seat of an author is of no use to anyone. Failing that, it was most likely an agent that stalled.
        empty.sort(key=lambda each: (each.id not in issue.author_ids, each != issue.pinned, each.type != "agent"))
        _hand_over(write, stage, [seat for seat in stage.seats if seat.occupant in empty[:1]], agent)
    issue.escalated, issue.rounds, issue.objecting_stage_index = False, 0, 0
    issue.escalated_stage_ids = [id for id in issue.escalated_stage_ids if id != stage.id]


def _hand_over(write: IssueWrite, stage: Stage, seats: list[Participant], to: Principal) -> None:
    # Nobody has two votes, so a seat that goes to another participant is one fewer.
    if to in stage.principals and len(rules.eligible(stage, write.issue.author_ids)) <= stage.approvals_needed:
        raise Refusal(
            Code.NO_ELIGIBLE_PARTICIPANT,
            "They have a seat already, and the stage needs a vote from each seat. Choose somebody who is not listed.",
            approvalsNeeded=stage.approvals_needed,
        )
    for seat in seats:
        lost_by = [*seat.former_ids, *([seat.occupant.id] if seat.occupant else [])]
        _seat(write, seat, None if to == seat.holder else to, lost_by)


def take_back_from_authors(write: IssueWrite) -> None:
    """A delegate who has since done the work cannot review it, so the seat returns to its first holder."""
    for stage in write.stages.policy:
        for seat in stage.seats:
            if seat.delegate and seat.delegate.id in write.issue.author_ids:
                _seat(write, seat, None, seat.former_ids)


def _seat(write: IssueWrite, seat: Participant, delegate: Principal | None, former_ids: list[UUID]) -> None:
    seat.delegate, seat.former_ids = delegate, list(dict.fromkeys(former_ids))
    seat.save(update_fields=["delegate_agent", "delegate_user", "former_ids"])
    write.policy_changed = True
