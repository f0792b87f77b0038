"""Adding a comment, which decides the pending stage when its text holds a verdict."""

from dataclasses import dataclass
from uuid import UUID

from reviews.core import authority, comments
from reviews.core.issue_write import IssueWrite
from reviews.grammar.verdicts import Reading
from reviews.models import Comment, Decision, Outcome, Status
from reviews.refusals import Code, Refusal
from reviews.stages import voting, withdrawals
from reviews.stages.voting import Ballot

# With these, the verdict does not count but the comment is kept. Any other refusal refuses the comment whole.
KEPT_AS_PLAIN = (Code.STATUS_MISMATCH, Code.SELF_REVIEW, Code.NOT_A_DECIDER)
WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Verdict:
    """What became of the verdict in a comment."""

    # An `Outcome` or WITHDRAWN. None for a near miss.
    outcome: str | None
    applied: bool
    reason: str
    # "applied", "near_miss", or one of KEPT_AS_PLAIN.
    code: str


def say(
    write: IssueWrite,
    text: comments.Text,
    reading: Reading | None,
    opening_id: UUID | None,
    revision: str | None = None,
) -> tuple[Comment, Verdict | None]:
    verdict = None
    if reading and reading.outcome:
        try:
            decision = voting.decide(write, Ballot(reading.outcome, text, opening_id, revision))
        except Refusal as refusal:
            if refusal.code not in KEPT_AS_PLAIN:
                raise
            verdict = Verdict(reading.outcome, False, f"Stored as a plain comment. {refusal.message}", refusal.code)
        else:
            return decision.comment, Verdict(reading.outcome, True, _what_happened(write, decision), "applied")
    elif reading and reading.withdraws and (own := withdrawals.own_approvals(write)):
        comment = withdrawals.withdraw(write, own, text)[0].comment
        assert comment
        return comment, Verdict(WITHDRAWN, True, "Your approval is withdrawn.", "applied")
    elif reading and reading.withdraws:
        verdict = Verdict(
            None, False, "Nothing was withdrawn: no approval of yours can still be taken back.", "near_miss"
        )
    elif reading and authority.may_decide(write, write.actor.principal):
        verdict = Verdict(None, False, reading.hint, "near_miss")
    return comments.store(write, text), verdict


def _what_happened(write: IssueWrite, decision: Decision) -> str:
    status = write.issue.status
    if decision.outcome == Outcome.CHANGES_REQUESTED:
        if status == Status.IN_REVIEW:
            return "Changes were requested too many times in a row, so the stage has gone to a person."
        if status == Status.DONE:
            return "Changes were requested. The issue stays done, but is no longer cleared to merge."
        return "Changes were requested, and the issue is back with whoever submitted it."
    if status == Status.DONE:
        return "The last stage has passed, and the issue is done."
    if status == Status.IN_PROGRESS:
        return "The stage has passed, but a check has failed, and the issue is back with whoever submitted it."
    if write.issue.opening_id != decision.opening_id:
        return "The stage has passed, and the next one is open."
    return "Your approval is counted. The stage needs more."
