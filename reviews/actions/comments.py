"""Commenting, which decides the pending stage when the text holds a verdict."""

from dataclasses import dataclass
from uuid import UUID

from reviews import authority, comments, deciding, editing
from reviews.actors import Actor
from reviews.deciding import Ballot
from reviews.models import CLOSED, Comment, Decision, Issue, Outcome, Status
from reviews.refusals import Code, Refusal, invalid
from reviews.transaction import writing
from reviews.verdicts import Reading, read_verdict
from reviews.writes import IssueWrite

# With these, the verdict does not count but the comment is kept. Any other refusal refuses the comment whole.
KEPT_AS_PLAIN = (Code.STATUS_MISMATCH, Code.SELF_REVIEW, Code.NOT_A_DECIDER)


@dataclass(frozen=True)
class Verdict:
    """What became of the verdict in a comment."""

    # None for a near miss.
    outcome: str | None
    applied: bool
    reason: str
    # "applied", "near_miss", or one of KEPT_AS_PLAIN.
    code: str


def add_comment(
    actor: Actor,
    seen: Issue,
    body: str,
    *,
    opening_id: UUID | None = None,
    revision: str | None = None,
    client_request_id: str = "",
    reopen: bool = False,
) -> tuple[Comment, Verdict | None]:
    if not body.strip():
        raise invalid("body", "A comment cannot be blank.")
    text, reading = comments.Text.read(body, client_request_id), read_verdict(body)
    with writing(actor, seen, even_if_held=not (reopen or (reading and reading.outcome))) as write:
        if reopen and write.issue.status in CLOSED:
            editing.apply(write, {"status": Status.TODO})
        return say(write, text, reading, opening_id, revision)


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
            decision = deciding.decide(write, Ballot(reading.outcome, text, opening_id, revision))
        except Refusal as refusal:
            if refusal.code not in KEPT_AS_PLAIN:
                raise
            verdict = Verdict(reading.outcome, False, f"Stored as a plain comment. {refusal.message}", refusal.code)
        else:
            return decision.comment, Verdict(reading.outcome, True, _what_happened(write, decision), "applied")
    elif reading and authority.may_decide(write, write.actor.principal):
        verdict = Verdict(None, False, reading.hint, "near_miss")
    return comments.store(write, text), verdict


def _what_happened(write: IssueWrite, decision: Decision) -> str:
    status = write.issue.status
    if decision.outcome == Outcome.CHANGES_REQUESTED:
        if status == Status.IN_REVIEW:
            return "Changes were requested too many times in a row, so the stage has gone to a person."
        return "Changes were requested, and the issue is back with whoever submitted it."
    if status == Status.DONE:
        return "The last stage has passed, and the issue is done."
    if write.issue.opening_id != decision.opening_id:
        return "The stage has passed, and the next one is open."
    return "Your approval is counted. The stage needs more."
