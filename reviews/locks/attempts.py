"""Keeping an agent that fails at an issue from trying it for ever.

A claim-next that names a `RetryLimit` counts an attempt. If the lock is lost before the issue has moved, the issue
backs off, twice as long each time, and after the last attempt the sweep hands it to a person. A run that reports an
outage, or is cancelled, gets its attempt back.
"""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings

from reviews import limits
from reviews.core.issue_write import IssueWrite
from reviews.models import Issue, Run, RunStatus, Status

CLAIMABLE = (Status.TODO, Status.IN_PROGRESS, Status.IN_REVIEW)
NO_OUTAGE = {"outage_since": None, "outage_lasted": False}
FORGOTTEN = {"attempts": 0, "attempts_exhausted": False, "backoff_seconds": 0, "retry_at": None, **NO_OUTAGE}


@dataclass(frozen=True)
class RetryLimit:
    max_attempts: int
    backoff_seconds: int


def count(issue: Issue, limit: RetryLimit) -> None:
    issue.backoff_seconds = min(limit.backoff_seconds * 2**issue.attempts, limits.BACKOFF_SECONDS)
    issue.attempts += 1
    issue.turns = min(issue.turns + 1, limits.TURNS)
    issue.attempts_exhausted = issue.attempts >= limit.max_attempts


def back_off(write: IssueWrite, holder: Run) -> None:
    issue = write.issue
    if holder.status == RunStatus.PAUSED:
        forget(issue)
        return
    if is_blameless(holder):
        issue.attempts, issue.attempts_exhausted = max(issue.attempts - 1, 0), False
    else:
        vars(issue).update(NO_OUTAGE)
    if holder.outage:
        issue.turns, issue.outage_since = max(issue.turns - 1, 0), issue.outage_since or write.now
    elif issue.attempts_exhausted or issue.backoff_seconds:
        issue.retry_at = write.now + timedelta(seconds=0 if issue.attempts_exhausted else issue.backoff_seconds)


def is_blameless(run: Run) -> bool:
    return run.outage or run.status == RunStatus.CANCELLED


def end_loop(write: IssueWrite) -> None:
    """Delegating and handing on end the count of attempts, so agents could do them for ever."""
    issue = write.issue
    if issue.turns >= limits.TURNS and issue.status in (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED):
        issue.attempts_exhausted, issue.retry_at = True, write.now


def outage_patience() -> timedelta:
    return timedelta(seconds=settings.BATON_OUTAGE_SECONDS)


def forget_if_moved(write: IssueWrite) -> None:
    issue = write.issue
    reassigned = write.changed("assignee_agent_id", "assignee_user_id")
    is_helped = write.actor.user_id and (reassigned or write.changed("status", "open_question_ids"))
    if is_helped or write.changed("opening_id", "pinned_agent_id", "submission"):
        issue.turns = 0
    if (
        issue.status not in CLAIMABLE
        or write.changed("opening_id", "pinned_agent_id", "submission")
        or (reassigned and issue.assignee not in (None, write.actor.principal))
        or (write.actor.user_id and (reassigned or write.changed("status")))
    ):
        forget(issue)


def forget(issue: Issue) -> None:
    vars(issue).update(FORGOTTEN)
