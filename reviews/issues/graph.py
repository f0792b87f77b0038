"""Changing an issue's parent and blockers without making a cycle. The caller's transaction `changes_graph`."""

from collections.abc import Collection
from uuid import UUID

from reviews import limits
from reviews.core.issue_write import IssueWrite
from reviews.models import Blocker, Issue
from reviews.queries.graph import ancestors_of, height_of, waits_for
from reviews.refusals import Code, Refusal, invalid, not_found


def set_parent(write: IssueWrite, parent_id: UUID | None) -> None:
    issue = write.issue
    if parent_id:
        line = ancestors_of(issue.company_id, parent_id)
        if not line:
            raise not_found("parent issue", field="parentId")
        if any(ancestor.id == issue.id for ancestor in line):
            raise Refusal(Code.CYCLE, "An issue cannot be its own ancestor. Choose a parent outside its subtree.")
        if len(line) + (1 if write.is_new else height_of(issue.id)) > limits.TREE_DEPTH:
            raise invalid("parentId", f"A tree is at most {limits.TREE_DEPTH} issues deep.")
    issue.parent_id = parent_id


def set_blockers(write: IssueWrite, blocker_ids: Collection[UUID]) -> None:
    """Replace the set."""
    issue, wanted = write.issue, set(blocker_ids)
    if Issue.objects.filter(company_id=issue.company_id, id__in=wanted).count() < len(wanted):
        raise not_found("blocking issue", field="blockedByIssueIds")
    if not write.is_new:
        if waits_for(wanted, issue.id):
            raise Refusal(Code.CYCLE, "These blockers would make the issue wait for itself. Remove one of them.")
        Blocker.objects.filter(issue=issue).delete()
    Blocker.objects.bulk_create(Blocker(issue=issue, blocked_by_id=id) for id in wanted)
    write.blockers_changed = True
