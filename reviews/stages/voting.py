"""The one path by which a stage is decided, however the verdict arrived."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from reviews.core import authority, comments
from reviews.core.authority import Standing
from reviews.core.issue_write import IssueWrite
from reviews.db.sql import Slot, compiled
from reviews.locks import ownership
from reviews.models import Claim, Decision, Grounds, Outcome, Status
from reviews.policy import rules
from reviews.principals import columns
from reviews.refusals import Code, Refusal
from reviews.stages import findings, transitions, withdrawals
from reviews.stages.findings import Draft
from reviews.stages.kinds import kind_of


@dataclass(frozen=True)
class Ballot:
    outcome: str
    reason: comments.Text | None
    opening_id: UUID | None = None
    revision: str | None = None
    override: bool = False
    findings: Sequence[Draft] = ()
    resolves: Collection[UUID] = ()


@dataclass(frozen=True)
class _Place:
    """Where a ballot is counted."""

    stage_id: UUID
    opening_id: UUID
    standing: Standing


def decide(write: IssueWrite, ballot: Ballot) -> Decision:
    """Every check comes before the first write, so a caller may catch a refusal and go on."""
    issue, actor = write.issue, write.actor
    regretted = regretted_approvals(write, ballot.outcome)
    place = _place_of_objection(write, ballot, regretted) if regretted else _place_in_pending_stage(write, ballot)
    if ballot.reason is None or not ballot.reason.body.strip():
        raise Refusal(Code.COMMENT_REQUIRED, "A decision needs a comment that gives its reason.")
    if ballot.reason.disagrees:
        message = (
            "The comment says the opposite of the decision, so nothing was decided. Change one, and send it again."
        )
        raise Refusal(Code.CONTRADICTORY_VERDICT, message, outcome=ballot.outcome)

    stage = next(stage for stage in write.stages.frozen if stage.id == place.stage_id)
    decision = Decision(
        issue_id=issue.id,
        stage=stage,
        submission=issue.submission,
        outcome=ballot.outcome,
        grounds=place.standing.grounds,
        seat=place.standing.seat,
        turn=_turn(write, place, regretted),
        **columns("actor", actor.principal),
        run_id=actor.run_id,
        revision=issue.revision,
        created_at=write.now,
        opening_id=place.opening_id,
    )
    passes = rules.step_after(decision, issue, stage, approvals=len(write.votes) + 1) == rules.Step.PASS
    resolved = findings.check_decision(write, decision, ballot.findings, ballot.resolves, passes=passes)

    decision.comment = comments.store(write, ballot.reason)
    if regretted:
        withdrawals.record(write, regretted, decision.comment)
    write.decisions.append(decision)
    write.batch.insert([decision])
    write.record(
        "issue.decided",
        decisionId=decision.id,
        outcome=decision.outcome,
        grounds=decision.grounds,
        stageId=stage.public_id,
        openingId=place.opening_id,
    )
    findings.resolve(write, decision, resolved)
    transitions.apply(write, decision, instead_of=regretted)
    findings.raise_with(write, decision, ballot.findings)
    return decision


def regretted_approvals(write: IssueWrite, outcome: str) -> list[Decision]:
    """A person's objection takes their approvals back. An agent's does not: it may be a late sibling's."""
    objects = outcome == Outcome.CHANGES_REQUESTED and write.actor.user_id
    is_submitted = write.issue.status in (Status.IN_REVIEW, Status.DONE)
    return withdrawals.own_approvals(write) if objects and is_submitted else []


def _place_in_pending_stage(write: IssueWrite, ballot: Ballot) -> _Place:
    opening_id, named = _bind_to_opening(write, ballot)
    if ballot.override:
        authority.require_admin(write.actor, write.issue.company_id, "override a stage")
        standing = authority.OVERRIDE
    else:
        standing = authority.standing_to_decide(write, write.actor.principal)
        if ballot.outcome == Outcome.APPROVED:
            require_may_approve(write)
    ownership.assert_pending_review_run_ownership(write)
    ownership.assert_no_sibling_claimed_review(write)
    require_not_voted(write, standing, named)
    return _Place(write.stage.id, opening_id, standing)


def require_may_approve(write: IssueWrite) -> None:
    if why := kind_of(write.stage).why_not_approve(write.stage, write.actor.principal):
        raise Refusal(Code.NOT_A_DECIDER, why, stageType=write.stage.type)


def _place_of_objection(write: IssueWrite, ballot: Ballot, regretted: list[Decision]) -> _Place:
    """The pending stage if the person has a say there, or else the seat from which they last approved."""
    issue = write.issue
    if ballot.override:
        return _place_in_pending_stage(write, ballot)
    if ballot.opening_id in (None, issue.opening_id) and authority.may_decide(write, write.actor.principal):
        return _place_in_pending_stage(write, replace(ballot, opening_id=issue.opening_id))
    named = [vote for vote in regretted if vote.opening_id == ballot.opening_id]
    if not named and ballot.opening_id not in (None, issue.opening_id):
        raise stage_changed(write)
    _require_revision(write, ballot)
    vote = (named or regretted)[-1]
    opening_id = issue.opening_id if vote.stage_id == issue.stage_id and not named else None
    return _Place(vote.stage_id, opening_id or vote.opening_id, Standing(Grounds(vote.grounds), vote.seat))


def _turn(write: IssueWrite, place: _Place, regretted: list[Decision]) -> int:
    """Only votes that were taken back count, so the database still refuses a second vote beside one that stands."""
    taken_back = (
        earlier
        for earlier in write.decisions
        if earlier.opening_id == place.opening_id
        and (earlier.seat == place.standing.seat or earlier.actor == write.actor.principal)
        and (earlier in regretted or earlier.id not in write.issue.standing_vote_ids)
    )
    return max((earlier.turn + 1 for earlier in taken_back), default=0)


def claimed_opening_id(write: IssueWrite) -> UUID | None:
    """The opening that the acting run last claimed on this issue, if its last claim was of a review."""
    if write.holds_lock:
        return write.lock.opening_id
    if not write.actor.run_id:
        return None
    return next(iter(_claimed_opening.column(write.actor.run_id, write.issue.id)), None)


@compiled
def _claimed_opening(run_id: Slot, issue_id: Slot) -> QuerySet[Claim, Any]:
    return Claim.objects.filter(run_id=run_id, issue_id=issue_id).values_list("opening_id")


def stage_changed(write: IssueWrite) -> Refusal:
    return Refusal(
        Code.STAGE_CHANGED,
        "The stage that this was meant for has closed. Read the issue again before deciding anything.",
        status=write.issue.status,
        openingId=write.issue.opening_id,
        revision=write.issue.revision or None,
    )


def _bind_to_opening(write: IssueWrite, ballot: Ballot) -> tuple[UUID, bool]:
    """Refuse a ballot meant for another opening or revision. Returns the pending one, and whether it was named."""
    issue = write.issue
    meant = ballot.opening_id or claimed_opening_id(write)
    has_closed = meant != issue.opening_id if meant else write.overtaken
    if has_closed:
        raise stage_changed(write)
    if issue.opening_id is None:
        raise Refusal(Code.STATUS_MISMATCH, "No stage is pending, so there is nothing to decide.", status=issue.status)
    _require_revision(write, ballot)
    return issue.opening_id, meant is not None


def _require_revision(write: IssueWrite, ballot: Ballot) -> None:
    if ballot.revision and ballot.revision != write.issue.revision:
        raise Refusal(
            Code.STALE_REVISION,
            "The revision under review is another one. Review that, then decide.",
            revision=write.issue.revision or None,
        )


def require_not_voted(write: IssueWrite, standing: Standing, named: bool) -> None:
    issue, actor = write.issue, write.actor
    if standing.seat and any(vote.seat == standing.seat or vote.actor == actor.principal for vote in write.votes):
        message = "Your vote in this stage has been cast, by you or by a stand-in. To change it, withdraw it first."
        raise Refusal(Code.ALREADY_DECIDED, message)
    # A new revision voids an approval, but the run that gave it may still be retrying.
    given = [
        earlier
        for earlier in write.decisions
        if earlier.actor == actor.principal
        and earlier.submission == issue.submission
        and earlier.outcome == Outcome.APPROVED
        and (earlier.revision == issue.revision or (actor.run_id and earlier.run_id == actor.run_id))
    ]
    if not named and given and not withdrawals.were_all_withdrawn(given):
        raise Refusal(
            Code.ALREADY_DECIDED,
            "You have already approved a stage of this submission. To decide this one, name its openingId or claim it.",
            openingId=issue.opening_id,
        )
