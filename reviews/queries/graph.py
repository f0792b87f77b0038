"""Walking parents and blockers."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Value

from reviews import limits, sql
from reviews.models import Blocker, Issue, Status
from reviews.sql import Slot, among, compiled

_SUMMARY = ("id", "identifier", "title", "status", "priority", "assignee_agent_id", "assignee_user_id")
_ANCESTORS = f"""
    WITH RECURSIVE line AS (
        SELECT id, parent_id, 1 AS height FROM reviews_issue WHERE company_id = %s AND id = %s
        UNION ALL
        SELECT issue.id, issue.parent_id, height + 1
        FROM reviews_issue AS issue JOIN line ON issue.id = line.parent_id WHERE height <= %s
    )
    SELECT {", ".join(_SUMMARY)} FROM line JOIN reviews_issue USING (id) ORDER BY height
"""
_HEIGHT = """
    WITH RECURSIVE tree AS (
        SELECT %s::uuid AS id, 1 AS depth
        UNION ALL
        SELECT issue.id, depth + 1 FROM reviews_issue AS issue JOIN tree ON issue.parent_id = tree.id
    )
    SELECT max(depth) FROM tree
"""
_WAITS_FOR = """
    WITH RECURSIVE awaited AS (
        SELECT unnest(%s::uuid[]) AS id
        UNION
        SELECT blocked_by_id FROM reviews_blocker JOIN awaited ON issue_id = awaited.id
    )
    SELECT EXISTS (SELECT FROM awaited WHERE id = %s)
"""


def ancestors_of(company_id: UUID, parent_id: UUID) -> list[Issue]:
    """The parent and all above it, nearest first, with only the fields of a summary loaded."""
    return list(Issue.objects.raw(_ANCESTORS, [company_id, parent_id, limits.TREE_DEPTH]))


@compiled
def _neighbours(issue_id: Slot) -> QuerySet[Issue]:
    summaries = Issue.objects.only(*_SUMMARY)
    blockers = summaries.filter(blocking__issue_id=issue_id).annotate(is_blocker=Value(True))
    blocked = summaries.filter(blockers__blocked_by_id=issue_id).annotate(is_blocker=Value(False))
    return blockers.union(blocked[: limits.PAGE], all=True)


def neighbours(issue_id: UUID) -> tuple[list[Issue], list[Issue]]:
    """The issues that block this one, and those that it blocks, with only the fields of a summary loaded."""
    rows = _neighbours(issue_id)
    blockers = [row for row in rows if vars(row)["is_blocker"]]
    return blockers, [row for row in rows if row not in blockers]


def height_of(issue_id: UUID) -> int:
    return int(sql.rows(_HEIGHT, [issue_id])[0][0])


def waits_for(issue_ids: Collection[UUID], target_id: UUID) -> bool:
    """Whether the target is one of these issues, or blocks one of them at any remove."""
    return bool(sql.rows(_WAITS_FOR, [list(issue_ids), target_id])[0][0])


def unresolved_blockers() -> QuerySet[Blocker]:
    """Only `done` resolves a blocker. A cancelled one waits for someone to take it off the list."""
    return Blocker.objects.exclude(blocked_by__status=Status.DONE)


@compiled
def _waits(issue_ids: Slot) -> QuerySet[Blocker, Any]:
    return unresolved_blockers().filter(among("issue_id", issue_ids)).values_list("issue_id", "blocked_by_id")


def unresolved_blocker_ids(issue_ids: list[UUID]) -> dict[UUID, list[UUID]]:
    found: dict[UUID, list[UUID]] = {id: [] for id in issue_ids}
    for issue_id, blocker_id in _waits.rows(issue_ids):
        found[issue_id].append(blocker_id)
    return found


def is_blocked() -> Exists:
    return Exists(unresolved_blockers().filter(issue=OuterRef("pk")))
