"""The commit status that a pull request should show. Branch protection trusts it, so doubt is never success."""

import re
from dataclasses import dataclass
from typing import Literal

from reviews.forges.heads import same_commit
from reviews.forges.threads import revision_covers
from reviews.models import Issue, ReviewStatus, Status
from reviews.models.forges import ForgeThread

State = Literal["pending", "success", "failure"]

_WHOLE_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class CommitStatus:
    commit: str
    state: State
    description: str


def commit_status(thread: ForgeThread) -> CommitStatus | None:
    """None if there is no commit to mark, or nothing to say."""
    issue = thread.issue
    if issue is None:
        shown = thread.shown_status
        return CommitStatus(thread.head or shown["commit"], "pending", "Linked to no issue") if shown else None
    commit = thread.head or (issue.revision if _WHOLE_COMMIT_ID.fullmatch(issue.revision) else "")
    if not commit:
        return None
    state, words = _standing(issue, thread, commit)
    return CommitStatus(commit, state, f"{issue.identifier} {words}")


def _standing(issue: Issue, thread: ForgeThread, commit: str) -> tuple[State, str]:
    if issue.status == Status.CANCELLED:
        return "failure", "was cancelled"
    if issue.status == Status.DONE:
        if not issue.frozen_stage_ids:
            return "failure", "was closed without a review"
        if _was_reviewed(issue, thread, commit):
            return "success", "passed its review"
        return "pending", "was reviewed without this commit; reopen it"
    if issue.status == Status.IN_REVIEW and issue.stage_id:
        position, count = issue.frozen_stage_ids.index(issue.stage_id) + 1, len(issue.frozen_stage_ids)
        return "pending", f"is in review, at stage {position} of {count}"
    if issue.review_status == ReviewStatus.CHANGES_REQUESTED and issue.revision == issue.reviewed_revision:
        return "failure", "needs changes"
    return "pending", "has not been submitted for review"


def _was_reviewed(issue: Issue, thread: ForgeThread, commit: str) -> bool:
    if issue.revision and same_commit(issue.revision, commit):
        return True
    unchanged_since = max(filter(None, (thread.linked_at, thread.moved_at)))
    return revision_covers(issue, thread, commit) and issue.decisions.filter(created_at__gt=unchanged_since).exists()
