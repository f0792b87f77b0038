"""Storing what an issue waits for, and telling the person who has to see to it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from reviews.core.issue_write import IssueWrite
from reviews.locks import attempts
from reviews.models import Run, WaitReason
from reviews.models.waits import STUCK, Recheck
from reviews.waits import dependencies, handovers, questions
from reviews.waits.reasons import Wait, wait_of

# A person hears of these from the event that caused them.
TOLD_ALREADY = (WaitReason.QUESTION, WaitReason.ATTEMPTS_EXHAUSTED, WaitReason.ESCALATED)


def assess(write: IssueWrite) -> None:
    """Part of every write. One that changes nothing of the issue, such as a comment, asks no question here."""
    if not (write.is_new or write.reassess or write.blockers_changed or write.changed_columns()):
        return
    issue, others = write.issue, dependencies.Dependencies(write)
    questions.lapse_if_moved(write)
    handovers.forget_if_moved(write)
    dependencies.follow(write, others)
    if write.freed and issue.attempts and not attempts.is_blameless(write.freed):
        Run.objects.filter(id=write.freed.id).update(spent_attempt=True)
    if write.freed and not (write.holder or issue.open_question_ids or issue.hold_id):
        attempts.end_loop(write)
    if issue.outage_since and not write.holder:
        issue.outage_lasted = write.now - issue.outage_since >= attempts.outage_patience()
    write.freed = None
    wait = wait_of(write, others)
    if wait.reason == WaitReason.OVER_BUDGET:  # nobody tries meanwhile, so an outage cannot be said to last
        vars(issue).update(attempts.NO_OUTAGE)
    _store(write, wait)


def _store(write: IssueWrite, wait: Wait) -> None:
    issue, user_id = write.issue, wait.person.id if wait.person else None
    if wait.person and _is_news(write, wait.reason, user_id):
        write.record("issue.stuck", reason=wait.reason, participant=wait.person.as_json())
    if not wait.reason:
        issue.waiting_since = None
    elif wait.reason in (WaitReason.OUTAGE, WaitReason.LONG_OUTAGE):
        issue.waiting_since = issue.outage_since
    elif wait.reason != issue.waiting_reason or write.changed("opening_id", "assignee_agent_id", "assignee_user_id"):
        issue.waiting_since = write.now
    issue.waiting_reason, issue.waiting_user_id, issue.waiting_detail = wait.reason, user_id, wait.detail


def _is_news(write: IssueWrite, reason: str, user_id: UUID | None) -> bool:
    issue = write.issue
    if reason == issue.waiting_reason:  # whoever takes it over, but a new reviewer hears of the pin
        is_theirs_now = user_id not in (issue.waiting_user_id, issue.pinned_user_id)
        return is_theirs_now and reason in (*STUCK, WaitReason.QUESTION)
    if reason == WaitReason.LONG_OUTAGE:  # which each new try interrupts
        return write.changed("outage_lasted")
    if reason == WaitReason.BLOCKED and write.actor.user_id == user_id:  # they have just said so
        return False
    return reason in STUCK and reason not in TOLD_ALREADY


def columns_for_all(reason: str, since: datetime | None) -> dict[str, Any]:
    """For a cascade, which writes many issues at once. With no reason, the sweep assesses each that is open."""
    return {"waiting_reason": reason, "waiting_since": since, "waiting_user": None, "waiting_detail": ""}


def leave_to_sweep(issue_ids: Iterable[UUID]) -> None:
    Recheck.objects.bulk_create(Recheck(issue_id=id) for id in issue_ids)
