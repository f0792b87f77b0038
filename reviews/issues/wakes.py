"""Telling agents that they have something to do."""

from reviews import db
from reviews.core import events
from reviews.core.issue_write import IssueWrite
from reviews.locks.attempts import CLAIMABLE
from reviews.models import CLOSED, OPEN, Issue, Status, Wake, WakeReason
from reviews.queries.graph import is_blocked

_DROP = """
    DELETE FROM reviews_wake WHERE issue_id = %s
    AND (agent_id = %s OR (%s AND reason <> ALL(%s) AND agent_id <> ALL(%s)))
"""


def settle(write: IssueWrite) -> None:
    """Store the wakes that follow from this write, and drop those that it has answered or outdated."""
    issue = write.issue
    if _newly_assigned(write):
        write.wake(issue.assignee_agent_id, WakeReason.ASSIGNED)
    if issue.status in CLOSED and write.changed("status"):
        wake_those_waiting(write)
    if issue.status in CLAIMABLE and not write.holder:
        _notify_taker(write, issue)
    if not write.is_new:
        _drop_answered(write)
    write.batch.insert([wake for wake in write.wakes if not _is_outdated(wake, issue)])


def _newly_assigned(write: IssueWrite) -> bool:
    at_work = (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED)
    if write.issue.status not in at_work:
        return False
    if write.before["status"] == Status.IN_REVIEW:
        return write.issue.assignee != write.issue.submitter  # who hears that changes were requested
    return write.changed("assignee_agent_id") or write.before["status"] not in at_work


def _is_outdated(wake: Wake, issue: Issue) -> bool:
    """One write can give an agent its turn, and then take it away."""
    if wake.issue_id != issue.id or wake.reason in Wake.ADDRESSED:
        return False
    return issue.status in CLOSED or wake.agent_id not in (issue.assignee_agent_id, issue.pinned_agent_id)


def _drop_answered(write: IssueWrite) -> None:
    issue = write.issue
    answered_by = write.actor.agent_id if write.answers_wakes else None
    moved = write.changed("status", "assignee_agent_id", "pinned_agent_id", "opening_id")
    keepers = [] if issue.status in CLOSED or write.changed("opening_id") else [issue.assignee, issue.pinned]
    if answered_by or moved:
        keeper_ids = [each.id for each in keepers if each]
        write.batch.execute(_DROP, [issue.id, answered_by, moved, Wake.ADDRESSED, keeper_ids])


def wake_those_waiting(write: IssueWrite) -> None:
    issue = write.issue
    blocked_ids = write.dependant_ids if issue.status == Status.DONE else []
    if not blocked_ids and not issue.parent_id:
        return
    write.batch.send()  # the queries below must see this issue closed
    # Of two last blockers, or two last children, that close at once, one must see the other.
    db.lock_names(*(f"waiting:{id}" for id in {*blocked_ids, issue.parent_id} if id))
    for unblocked in Issue.objects.filter(~is_blocked(), id__in=blocked_ids, status__in=OPEN):
        write.wake(unblocked.assignee_agent_id, WakeReason.BLOCKERS_RESOLVED, unblocked.id)
        _notify_taker(write, unblocked)
    if issue.parent_id and not Issue.objects.filter(parent_id=issue.parent_id, status__in=OPEN).exists():
        for parent in Issue.objects.filter(id=issue.parent_id, status__in=OPEN):
            write.wake(parent.assignee_agent_id, WakeReason.CHILDREN_COMPLETED, parent.id)


def _notify_taker(write: IssueWrite, issue: Issue) -> None:
    taker = issue.pinned or issue.assignee
    if taker is None or taker.type == "agent":
        write.topics.add(events.work_topic(issue.company_id, taker.id if taker else None))
