"""Keeping an agent that fails at an issue from trying it for ever.

A claim-next that names a `RetryLimit` counts an attempt. If the lock is lost before the issue has moved, the issue
rests, twice as long each time, and after the last attempt the sweep hands it to a person.
"""

from dataclasses import dataclass
from datetime import timedelta

from reviews import limits
from reviews.models import Issue, Run, RunStatus, Status
from reviews.writes import IssueWrite

CLAIMABLE = (Status.TODO, Status.IN_PROGRESS, Status.IN_REVIEW)
FORGOTTEN = {"attempts": 0, "attempts_exhausted": False, "backoff_seconds": 0, "retry_at": None}


@dataclass(frozen=True)
class RetryLimit:
    max_attempts: int
    backoff_seconds: int


def count(issue: Issue, limit: RetryLimit) -> None:
    issue.backoff_seconds = min(limit.backoff_seconds * 2**issue.attempts, limits.BACKOFF_SECONDS)
    issue.attempts += 1
    issue.attempts_exhausted = issue.attempts >= limit.max_attempts


def back_off(write: IssueWrite, holder: Run) -> None:
    issue = write.issue
    if holder.status == RunStatus.PAUSED:
        forget(issue)
    elif issue.attempts:
        issue.retry_at = write.now + timedelta(seconds=0 if issue.attempts_exhausted else issue.backoff_seconds)


def forget_if_moved(write: IssueWrite) -> None:
    issue = write.issue
    reassigned = write.changed("assignee_agent_id", "assignee_user_id")
    if (
        issue.status not in CLAIMABLE
        or write.changed("opening_id", "pinned_agent_id")
        or (reassigned and issue.assignee not in (None, write.actor.principal))
        or (write.actor.user_id and (reassigned or write.changed("status")))
    ):
        forget(issue)


def forget(issue: Issue) -> None:
    vars(issue).update(FORGOTTEN)
