"""Merging through the forge. Each call is journalled, names the approved commit, and counts once it is read back."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from reviews.actors import SYSTEM
from reviews.core import outbox
from reviews.core.issue_write import IssueWrite
from reviews.forges import accounts
from reviews.forges.events import PullRequestState
from reviews.forges.statuses import commit_status
from reviews.issues.abbreviations import is_revision
from reviews.issues.transaction import writing
from reviews.models import StageType
from reviews.models.forges import ForgeThread
from reviews.models.issues import MERGED_AMISS
from reviews.models.landing import Merge
from reviews.queries.links import open_pull_requests
from reviews.stages import transitions
from reviews.stages.kinds.base import Ruling, verbatim

# For which a forge that is unsure must go on saying that it cannot merge.
CONFLICT_SECONDS = 8
# A status that cannot be posted may be one that nothing requires.
STATUS_PATIENCE = timedelta(seconds=10)
LONGEST_GAP_SECONDS = 60
# Refusals that a forge also gives while it is still working something out, and how often they are tried.
PASSING_REFUSALS, CALLS_BEFORE_A_PERSON = (405, 406, 409, 422), 3

_AUTHOR_CAN_MEND = re.compile(r"conflict|is behind", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    """To a call. With an error and no status, nobody knows whether it arrived."""

    error: str = ""
    status: int | None = None


def is_merging(write: IssueWrite, *, by_baton: bool = False) -> bool:
    """Whether the issue waits for its forge to merge."""
    issue = write.issue
    if not issue.opening_id or issue.hold_id or issue.flag_reason in MERGED_AMISS:
        return False
    return write.stage.type == StageType.MERGE and not write.stage.seats and (write.stage.auto or not by_baton)


def take_conflict(thread: ForgeThread, found: PullRequestState, asked_at: datetime) -> None:
    assert thread.issue
    with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
        issue = write.issue
        is_current = is_merging(write) and issue.opened_at and asked_at >= issue.opened_at
        conflicts = is_current and found.conflict != "no" and found.state == "open" and is_revision(issue, found.head)
        thread.unmergeable_since = (thread.unmergeable_since or asked_at) if conflicts else None
        if thread.unmergeable_since is None:
            pass
        elif found.conflict == "yes" or (asked_at - thread.unmergeable_since).total_seconds() >= CONFLICT_SECONDS:
            thread.unmergeable_since = None
            _send_back(write, thread)
        else:
            outbox.queue_following(issue.id, write.now + timedelta(seconds=2))
    thread.save(update_fields=["unmergeable_since"])


def _send_back(write: IssueWrite, thread: ForgeThread, said: str = "") -> None:
    advice = "It conflicts with its target branch, or is behind it. Bring it up to date, push, and submit it again."
    output = f"The pull request cannot be merged. {advice}\n\n{verbatim(_about(thread, said))}"
    transitions.follow(write, Ruling("fail", "conflict", output))


def _about(thread: ForgeThread, said: str) -> str:
    return f"{thread.url}, into {thread.target}\n{said}"


def hand_to_person(write: IssueWrite, thread: ForgeThread, said: str) -> None:
    output = f"Baton cannot merge the pull request.\n\n{verbatim(_about(thread, said))}"
    transitions.follow(write, Ruling("stuck", "merge_refused", output))


def try_later(write: IssueWrite, at: datetime | None = None) -> None:
    waited = (write.now - (write.issue.opened_at or write.now)).total_seconds()
    gap = timedelta(seconds=min(1 + waited / 4, LONGEST_GAP_SECONDS))
    outbox.queue_following(write.issue.id, at or write.now + gap)


def journal_call(write: IssueWrite, thread: ForgeThread, found: PullRequestState) -> Merge | None:
    """Write down the call that is due for a locked thread, which has just been read. None if none is."""
    issue = thread.issue = write.issue
    assert issue.opening_id
    if thread.state != ForgeThread.State.OPEN or thread.unmergeable_since:
        return None
    if accounts.is_awaited(thread) and not thread.change_error:
        try_later(write)
        return None
    if why := _why_not_merge(write, thread, found):
        hand_to_person(write, thread, why)
        return None
    earlier = Merge.objects.filter(opening_id=issue.opening_id).first()
    if not _is_green_on_forge(write, thread) or (earlier and earlier.is_under_way(write.now)):
        try_later(write)
        return None
    if earlier and (due := _next_call(write, earlier)) > write.now:
        try_later(write, due)
        return None
    call = earlier or Merge(opening_id=issue.opening_id, method=write.stage.method)
    call.thread, call.commit, call.target = thread, thread.head, thread.target
    call.state, call.calls, call.called_at = Merge.State.CALLING, call.calls + 1, write.now
    call.save()
    if earlier is None:
        write.record("issue.merge_started", linkId=thread.id, url=thread.url, revision=call.commit, target=call.target)
    return call


def _why_not_merge(write: IssueWrite, thread: ForgeThread, found: PullRequestState) -> str:
    issue, status = write.issue, commit_status(thread)
    if open_pull_requests().filter(issue=issue).count() > 1:
        return "The issue has several open pull requests. Merge them by hand."
    if not (status and is_revision(issue, thread.head)):
        return "Its head is not the issue's revision."
    if status.state != "success":
        return status.description
    # Or an author could have work approved with no pull request, and then choose where it lands.
    is_late = any(thread.linked_at and vote.created_at < thread.linked_at for vote in write.approvals)
    if is_late and thread.target != found.default_branch:
        return "It was linked after the work was approved, so no reviewer has seen its target. Merge it by hand."
    return ""


def _next_call(write: IssueWrite, call: Merge) -> datetime:
    """One that has gone to a person is still tried, since they may mend the cause on the forge."""
    is_with_person = write.issue.escalated and call.state == Merge.State.REFUSED
    gap = LONGEST_GAP_SECONDS if is_with_person else min(2 ** min(call.calls - 1, 10), LONGEST_GAP_SECONDS)
    return call.called_at + timedelta(seconds=gap)


def _is_green_on_forge(write: IssueWrite, thread: ForgeThread) -> bool:
    """Branch protection may require Baton's status."""
    shown, opened_at = thread.shown_status or {}, write.issue.opened_at or write.now
    if (shown.get("commit"), shown.get("state"), shown.get("unsure")) == (thread.head, "success", None):
        return True
    return bool(thread.status_error) and write.now > opened_at + STATUS_PATIENCE


def journal_answer(call: Merge, answer: Answer) -> None:
    is_refusal = answer.status is not None and answer.status < 500
    state = Merge.State.REFUSED if is_refusal else Merge.State.UNANSWERED if answer.error else Merge.State.ACCEPTED
    Merge.objects.filter(id=call.id, calls=call.calls, state=Merge.State.CALLING).update(
        state=state, error=answer.error
    )
    call.state = state


def take_answer(write: IssueWrite, thread: ForgeThread, call: Merge, answer: Answer) -> None:
    """The pull request has been read since, and is still not merged."""
    is_early = answer.status in PASSING_REFUSALS and call.calls < CALLS_BEFORE_A_PERSON
    if call.state != Merge.State.REFUSED or thread.unmergeable_since:
        try_later(write)
    elif answer.status in PASSING_REFUSALS and _AUTHOR_CAN_MEND.search(answer.error):
        _send_back(write, thread, answer.error)
    elif is_early:
        try_later(write, _next_call(write, call))
    else:
        hand_to_person(write, thread, answer.error)
