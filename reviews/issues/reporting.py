"""The `issue.updated` event: which fields a write has changed."""

from typing import Any

from reviews.core.issue_write import IssueWrite

# The columns whose changes are reported, under the names that the API gives them.
REPORTED = {
    "title": "title",
    "description": "description",
    "status": "status",
    "priority": "priority",
    "revision": "revision",
    "workspace": "workspace",
    "labels": "labels",
    "parent_id": "parentId",
    "assignee_agent_id": "assigneeAgentId",
    "assignee_user_id": "assigneeUserId",
    "responsible_user_id": "responsibleUserId",
    "review_instructions": "reviewRequest",
}


def report_changes(write: IssueWrite) -> dict[str, dict[str, Any]]:
    changes = {
        name: {"from": write.before[column] or None, "to": getattr(write.issue, column) or None}
        for column, name in REPORTED.items()
        if write.changed(column)
    }
    if changes:
        write.record("issue.updated", identifier=write.issue.identifier, changes=changes)
    return changes
