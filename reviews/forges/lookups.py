"""Webhooks get lost, so Baton also reads a pull request from its forge, and takes in what it had missed."""

from dataclasses import dataclass, field
from datetime import datetime

from reviews import db
from reviews.forges import checks, endings, merging, pipelines, pushes, retractions, targets
from reviews.forges.coverage import revision_covers
from reviews.forges.events import Checked, Labelling, PullRequestState, Remark, Reviews
from reviews.models.forges import ForgeThread
from reviews.policy.commits import is_commit_id
from reviews.queries.links import has_landing_stage


@dataclass(frozen=True)
class Lookup:
    """One attempt to read a pull request. It has `found` or an `error`. Of a forge issue, labels are read."""

    asked_at: datetime
    found: PullRequestState | None = None
    reviews: Reviews = field(default_factory=Reviews)
    error: str = ""
    # The token is not one that reads, so waiting would not help, and webhooks are all there is to go by.
    is_unavailable: bool = False
    retry_at: datetime | None = None
    checked: Checked | None = None
    remarks: tuple[Remark, ...] = ()  # recent comments and reviews, oldest first
    labellings: tuple[Labelling, ...] = ()
    labels: tuple[str, ...] = ()


def take_lookup(thread: ForgeThread, lookup: Lookup) -> str:
    """Bring a locked thread up to date with the forge. Returns why it is still in doubt, if it is."""
    found = lookup.found
    if found is None:
        return "" if lookup.is_unavailable else lookup.error
    if thread.repository_id and found.repository_id not in ("", thread.repository_id):
        return "Another repository has taken the name."
    if _was_overtaken(thread, lookup.asked_at, found):
        return "The forge's answer is older than its last webhook."
    if lookup.checked and thread.source:  # before any issue is locked, as in a delivery of the same result
        checks.take_reading(thread, lookup.checked, lookup.asked_at)
    targets.take_state(thread, found.state, found.target, found.updated_at)
    pushes.expand_revision(thread, found.head)
    if not thread.head:
        thread.head = thread.applied_head = found.head
        thread.moved_at = db.now()
    if found.head != thread.head or _was_never_applied(thread):
        pushes.take_lost_push(thread, found.head, found.updated_at)
    thread.branch = found.branch or thread.branch
    thread.source_repository = found.source_repository or thread.source_repository
    if found.pipeline:
        pipelines.remember(thread, found.pipeline)
    thread.base = found.base
    thread.repository_id = thread.repository_id or found.repository_id
    thread.save()
    retractions.take_reviews(thread, lookup.reviews, lookup.asked_at)
    if found.state == thread.state:
        endings.take_ending(thread, found.head, found.merged_at or found.updated_at or lookup.asked_at)
    if thread.issue and has_landing_stage(thread.issue):
        checks.settle(thread.issue)
        merging.take_conflict(thread, found, lookup.asked_at)
    return ""


def _was_overtaken(thread: ForgeThread, asked_at: datetime, found: PullRequestState) -> bool:
    def is_older_than(noted_at: datetime | None, stated_at: datetime | None) -> bool:
        by_our_clock = noted_at and asked_at < noted_at
        return bool(by_our_clock or (found.updated_at and stated_at and found.updated_at < stated_at))

    if found.head != thread.head and is_older_than(thread.moved_at, thread.pushed_at):
        return True
    return found.target != thread.target and is_older_than(thread.retargeted_at, thread.described_at)


def _was_never_applied(thread: ForgeThread) -> bool:
    """No push has been seen, and the issue is at another commit."""
    issue = thread.issue
    if thread.pushed_at or issue is None or not is_commit_id(issue.revision):
        return False
    return not revision_covers(issue, thread, thread.head)
