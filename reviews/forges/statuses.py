"""The commit status that a pull request should show. Branch protection trusts it, so doubt is never success."""

import re
from dataclasses import dataclass
from typing import Literal

from reviews.forges import accounts
from reviews.forges.coverage import has_green_checks, was_approved
from reviews.models import Issue, ReviewStatus, Status
from reviews.models.forges import ForgeThread
from reviews.stages.kinds import kind_of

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
    if thread.taken_as_id and not thread.shown_status:  # a forge issue, whose repository need not have the code
        return None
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
        if issue.review_status == ReviewStatus.CHANGES_REQUESTED:
            return "failure", "needs changes; reopen it"
        if issue.review_status != ReviewStatus.COMPLETED:
            return "pending", "has lost an approval; reopen it"
        return _after_review(issue, thread, commit, "; reopen it")
    if issue.status == Status.IN_REVIEW and issue.stage:
        if kind_of(issue.stage).is_final:
            return _after_review(issue, thread, commit, "")
        position, count = issue.frozen_stage_ids.index(issue.stage.id) + 1, len(issue.frozen_stage_ids)
        return "pending", f"is in review, at stage {position} of {count}"
    if issue.review_status == ReviewStatus.CHANGES_REQUESTED and issue.revision == issue.reviewed_revision:
        return "failure", "needs changes"
    return "pending", "has not been submitted for review"


def _after_review(issue: Issue, thread: ForgeThread, commit: str, advice: str) -> tuple[State, str]:
    if not was_approved(issue, thread, commit):
        return "pending", f"was reviewed without this commit{advice}"
    if not has_green_checks(issue, commit):
        return "pending", "has a check that is not green"
    if accounts.is_awaited(thread):
        return "pending", "waits for the list of files that it changes"
    return "success", "passed its review"
