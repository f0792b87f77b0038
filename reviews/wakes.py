"""Telling agents that they have something to do."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from reviews import db, events
from reviews.attempts import CLAIMABLE
from reviews.models import CLOSED, OPEN, Blocker, Issue, Status, Wake, WakeReason
from reviews.queries.graph import is_blocked
from reviews.writes import IssueWrite


def settle(write: IssueWrite) -> None:
    """Store the wakes that follow from this write, and drop those that it has answered or outdated."""
    issue = write.issue
    if _newly_assigned(write):
        write.wake(issue.assignee_agent_id, WakeReason.ASSIGNED)
    if issue.status in CLOSED and write.changed("status"):
        _wake_those_waiting(write)
    if issue.status in CLAIMABLE and not write.holder:
        _hint_at(write, issue)
    if spent := _spent(write):
        Wake.objects.filter(spent, issue_id=issue.id).delete()
    if write.wakes:
        Wake.objects.bulk_create(write.wakes)


def _newly_assigned(write: IssueWrite) -> bool:
    at_work = (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED)
    if write.issue.status not in at_work or write.before["status"] == Status.IN_REVIEW:
        return False
    return write.changed("assignee_agent_id") or write.before["status"] not in at_work


def _spent(write: IssueWrite) -> Q:
    spent = Q()
    if write.is_new:
        return spent
    if write.answers_wakes and write.actor.agent_id:
        spent |= Q(agent_id=write.actor.agent_id)
    if write.changed("status", "assignee_agent_id", "pinned_agent_id", "opening_id"):
        issue = write.issue
        keepers = [] if issue.status in CLOSED or write.changed("opening_id") else [issue.assignee, issue.pinned]
        spent |= ~Q(reason__in=Wake.ADDRESSED) & ~Q(agent_id__in=[keeper.id for keeper in keepers if keeper])
    return spent


def _wake_those_waiting(write: IssueWrite) -> None:
    issue = write.issue
    blocked_ids: Collection[UUID] = ()
    if issue.status == Status.DONE:
        blocked_ids = list(Blocker.objects.filter(blocked_by_id=issue.id).values_list("issue_id", flat=True))
    if not blocked_ids and not issue.parent_id:
        return
    # Of two last blockers, or two last children, that close at once, one must see the other.
    db.lock_names(*(f"waiting:{id}" for id in {*blocked_ids, issue.parent_id} if id))
    for unblocked in Issue.objects.filter(~is_blocked(), id__in=blocked_ids, status__in=OPEN):
        write.wake(unblocked.assignee_agent_id, WakeReason.BLOCKERS_RESOLVED, unblocked.id)
        _hint_at(write, unblocked)
    if issue.parent_id and not Issue.objects.filter(parent_id=issue.parent_id, status__in=OPEN).exists():
        for parent in Issue.objects.filter(id=issue.parent_id, status__in=OPEN):
            write.wake(parent.assignee_agent_id, WakeReason.CHILDREN_COMPLETED, parent.id)


def _hint_at(write: IssueWrite, issue: Issue) -> None:
    taker = issue.pinned or issue.assignee
    if taker is None or taker.type == "agent":
        write.topics.add(events.work_topic(issue.company_id, taker.id if taker else None))
