"""The one path by which a stage is decided, whichever door the verdict came through."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from reviews import authority, comments, ownership, progress
from reviews.authority import Standing
from reviews.models import Claim, Decision, Outcome
from reviews.principals import columns
from reviews.refusals import Code, Refusal
from reviews.sql import Slot, compiled
from reviews.writes import IssueWrite


@dataclass(frozen=True)
class Ballot:
    outcome: str
    reason: comments.Text | None
    opening_id: UUID | None = None
    revision: str | None = None
    override: bool = False


def decide(write: IssueWrite, ballot: Ballot) -> Decision:
    """Every check comes before the first write, so a caller may catch a refusal and go on."""
    issue, actor = write.issue, write.actor
    opening_id, named = _bind_to_opening(write, ballot)
    if ballot.override:
        authority.require_admin(actor, issue.company_id, "override a stage")
        standing = authority.OVERRIDE
    else:
        standing = authority.standing_to_decide(write, actor.principal)
    ownership.assert_pending_review_run_ownership(write)
    ownership.assert_no_sibling_claimed_review(write)
    require_unspent_vote(write, standing, named)
    if ballot.reason is None or not ballot.reason.body.strip():
        raise Refusal(Code.COMMENT_REQUIRED, "A decision needs a comment that gives its reason.")

    stage = write.stage
    decision = Decision(
        issue_id=issue.id,
        stage=stage,
        submission=issue.submission,
        outcome=ballot.outcome,
        grounds=standing.grounds,
        seat=standing.seat,
        **columns("actor", actor.principal),
        run_id=actor.run_id,
        revision=issue.revision,
        comment=comments.store(write, ballot.reason),
        created_at=write.now,
        opening_id=opening_id,
    )
    write.decisions.append(decision)
    write.batch.insert([decision])
    write.record(
        "issue.decided",
        decisionId=decision.id,
        outcome=decision.outcome,
        grounds=decision.grounds,
        stageId=stage.public_id,
        openingId=issue.opening_id,
    )
    progress.apply(write, decision)
    return decision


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
    if ballot.revision and ballot.revision != issue.revision:
        raise Refusal(
            Code.STALE_REVISION,
            "The revision under review is another one. Review that, then decide.",
            revision=issue.revision or None,
        )
    return issue.opening_id, meant is not None


def require_unspent_vote(write: IssueWrite, standing: Standing, named: bool) -> None:
    issue, actor = write.issue, write.actor
    if standing.seat and any(vote.seat == standing.seat or vote.actor == actor.principal for vote in write.votes):
        raise Refusal(Code.ALREADY_DECIDED, "Your vote in this stage has been cast, by you or by a stand-in.")
    # A new revision voids an approval, but the run that gave it may still be retrying.
    if not named and any(
        earlier.actor == actor.principal
        and earlier.outcome == Outcome.APPROVED
        and (earlier.revision == issue.revision or (actor.run_id and earlier.run_id == actor.run_id))
        for earlier in write.decisions
    ):
        raise Refusal(
            Code.ALREADY_DECIDED,
            "You have already approved a stage of this submission. To decide this one, name its openingId or claim it.",
            openingId=issue.opening_id,
        )
