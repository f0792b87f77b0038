"""What it means to an issue with a merge stage that its pull request was merged, closed or opened again."""

from datetime import datetime

from django.db.models import Q

from reviews.actors import SYSTEM
from reviews.core.issue_write import IssueWrite
from reviews.forges import accounts, threads
from reviews.forges.coverage import has_green_checks, revision_covers, was_approved
from reviews.forges.pushes import CLOCK_STEP
from reviews.issues.transaction import writing
from reviews.models import CLOSED, Issue, Outcome, Stage, StageType, Status, Upset
from reviews.models.forges import ForgeThread
from reviews.models.landing import Merge
from reviews.queries.links import open_pull_requests
from reviews.stages import flags, transitions

State = ForgeThread.State


def must_read_first(thread: ForgeThread) -> bool:
    """A merge that would finish the issue may have come after a dismissal or a red check that no webhook told of."""
    if not (thread.state == State.MERGED != thread.applied_state and threads.can_be_read(thread)):
        return False
    return Issue.objects.filter(links=thread, opening__isnull=False, stage__type=StageType.MERGE).exists()


def take_ending(thread: ForgeThread, head: str = "", merged_at: datetime | None = None) -> None:
    """Tell the issue of a locked thread its state, once. `head` and `merged_at` are what the forge says of a merge."""
    if thread.state == thread.applied_state:
        return
    thread.applied_state = thread.state
    if thread.state == State.MERGED:
        thread.merged_head = thread.merged_head or head or thread.head
    thread.save(update_fields=["applied_state", "merged_head"])
    if not (thread.issue and threads.is_pull_request(thread)):
        return
    with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
        issue = write.issue
        in_use = Q(position__isnull=False) | Q(id__in=issue.frozen_stage_ids)
        if issue.status == Status.DONE or not Stage.objects.filter(in_use, issue=issue, type=StageType.MERGE).exists():
            return
        if thread.state == State.MERGED:
            _merged(write, thread, merged_at)
        elif issue.status not in CLOSED:
            _closed_or_reopened(write, thread)
        transitions.reconsider(write)
    thread.issue = write.issue


def _merged(write: IssueWrite, thread: ForgeThread, at: datetime | None) -> None:
    issue, commit = write.issue, thread.merged_head
    own_call = Merge.objects.filter(opening=issue.opening_id, thread=thread, commit=commit)
    is_own = bool(issue.opening_id and own_call.update(state=Merge.State.MERGED, error=""))
    is_due = issue.opened_at is not None and write.stage.type == StageType.MERGE
    # With no time, it was merged before it was linked.
    was_early = not is_own and (at is None or (issue.opened_at is not None and at + CLOCK_STEP <= issue.opened_at))
    upset = None
    approved = set(issue.decisions.filter(outcome=Outcome.APPROVED).values_list("revision", flat=True))
    # Reading the forge may have brought the push in, and made this commit the revision.
    is_new = thread.push_was_lost and approved and issue.revision not in approved and not is_due
    if is_new or (issue.revision and not revision_covers(issue, thread, commit)):
        upset = Upset.MERGED_OTHER
    elif (
        not is_due
        or was_early
        or not (was_approved(issue, thread, commit) and has_green_checks(issue, commit))
        or (not is_own and accounts.is_awaited(thread))
    ):
        upset = Upset.MERGED_EARLY
    facts = {"linkId": thread.id, "url": thread.url, "revision": commit, "target": thread.target}
    if upset:
        write.record("issue.merged_unreviewed", **facts, cause=upset)
        flags.flag(write, upset)
    else:
        write.record("issue.merged", **facts, byBaton=is_own)


def _closed_or_reopened(write: IssueWrite, thread: ForgeThread) -> None:
    is_closed = thread.state == State.CLOSED
    action = "issue.pull_request_closed" if is_closed else "issue.pull_request_reopened"
    write.record(action, linkId=thread.id, url=thread.url)
    if open_pull_requests().filter(issue=write.issue).exists():
        threads.note_open_pull_request(write)
    else:
        flags.flag(write, Upset.CLOSED_UNMERGED)
