"""Work that stops for its blockers or its children, and goes on when they are out of the way."""

from uuid import UUID

from django.utils.functional import cached_property

from reviews.core.issue_write import IssueWrite
from reviews.locks import attempts
from reviews.models import CLOSED, Issue, Run, Status
from reviews.models.waits import Awaited
from reviews.queries import graph


class Dependencies:
    """Statuses by identifier, read when first needed."""

    def __init__(self, write: IssueWrite) -> None:
        self._write, self._issue = write, write.issue

    @cached_property
    def blockers(self) -> dict[str, str]:
        has_none = self._write.is_new and not self._write.blockers_changed
        return {} if has_none else graph.blocker_statuses(self._issue.id)

    @cached_property
    def children(self) -> dict[str, str]:
        return graph.awaitable_children(self._issue.id)

    @property
    def awaited_children(self) -> dict[str, str]:
        return self.children if self._issue.awaits == Awaited.CHILDREN else {}


def follow(write: IssueWrite, dependencies: Dependencies) -> None:
    issue = write.issue
    if write.holder or write.changed("status"):
        issue.awaits = ""
    if issue.status in CLOSED:  # a restore brings back what a cascade has cancelled, with what it had stopped for
        return
    if issue.status == Status.BLOCKED and not issue.failed_agent_id:
        _stop_as_blocked(write, dependencies)
    elif write.freed and _has_left_it(write, write.freed):
        _stop_with_run(write, write.freed, dependencies)
    if issue.awaits and not issue.hold_id and not (dependencies.blockers or dependencies.awaited_children):
        go_on(write)


def go_on(write: IssueWrite) -> None:
    issue = write.issue
    issue.awaits = ""
    if issue.status == Status.BLOCKED:
        issue.status = Status.TODO
        write.record_as_system("issue.unblocked")


def _stop_as_blocked(write: IssueWrite, dependencies: Dependencies) -> None:
    """Blockers that were done long ago are not why it is blocked now. Those named with it are, even if just done."""
    issue = write.issue
    if dependencies.blockers or (write.blockers_changed and issue.blockers.exists()):
        issue.awaits = Awaited.BLOCKERS
    elif write.changed("status") and write.actor.agent_id and dependencies.children:
        issue.awaits = Awaited.CHILDREN


def _has_left_it(write: IssueWrite, run: Run) -> bool:
    """The run has ended at work, or has filed a child and put the work back."""
    issue = write.issue
    if write.reaped:
        return issue.status == Status.IN_PROGRESS and not run.outage
    is_put_back = run == write.run and issue.status == Status.TODO and issue.assignee in (None, write.actor.principal)
    return is_put_back and issue.children.filter(created_at__gte=run.created_at).exists()


def _stop_with_run(write: IssueWrite, run: Run, dependencies: Dependencies) -> None:
    """Delegating is progress, also when the child was done before its parent's run."""
    issue = write.issue
    if dependencies.children and not write.holder:
        issue.awaits = Awaited.CHILDREN
    delegated = Issue.objects.filter(parent=issue, status=Status.DONE, created_at__gte=run.created_at)
    if issue.attempts and (issue.awaits or dependencies.blockers or delegated.exclude(claims__run=run).exists()):
        attempts.forget(issue)


def affected_by(write: IssueWrite) -> set[UUID]:
    """The other issues whose wait this write may have changed."""
    issue, ids = write.issue, set[UUID | None]()
    if _prospect(issue.status) != _prospect(write.before["status"]):
        ids |= {*write.dependant_ids, issue.parent_id}
    if write.changed("parent_id"):
        ids |= {write.before["parent_id"], issue.parent_id}
    if not write.is_new and (write.blockers_changed or write.changed("parent_id")):
        ids |= set(graph.parents_held_up_by(issue.id))  # one of them may now wait for a child that waits for it
    return {id for id in ids if id and id != issue.id}


def _prospect(status: str) -> str:
    """All that another issue needs to know of a status."""
    return status if status in (Status.BACKLOG, *CLOSED) else "under way"
