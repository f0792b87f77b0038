"""Walking parents and blockers."""

from collections.abc import Collection
from uuid import UUID

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet

from reviews import limits
from reviews.models import Blocker, Issue, Status

_SUMMARY = "issue.id, identifier, title, status, priority, assignee_agent_id, assignee_user_id"
_NEIGHBOURS = f"""
    SELECT {_SUMMARY}, true AS is_blocker FROM reviews_blocker JOIN reviews_issue AS issue ON issue.id = blocked_by_id
    WHERE issue_id = %(id)s
    UNION ALL
    (SELECT {_SUMMARY}, false FROM reviews_blocker JOIN reviews_issue AS issue ON issue.id = issue_id
     WHERE blocked_by_id = %(id)s LIMIT {limits.PAGE})
"""
_ANCESTORS = f"""
    WITH RECURSIVE line AS (
        SELECT id, parent_id, 1 AS height FROM reviews_issue WHERE company_id = %s AND id = %s
        UNION ALL
        SELECT issue.id, issue.parent_id, height + 1
        FROM reviews_issue AS issue JOIN line ON issue.id = line.parent_id WHERE height <= %s
    )
    SELECT {_SUMMARY} FROM line JOIN reviews_issue AS issue USING (id) ORDER BY height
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


def neighbours(issue_id: UUID) -> tuple[list[Issue], list[Issue]]:
    """The issues that block this one, and those that it blocks, with only the fields of a summary loaded."""
    rows = list(Issue.objects.raw(_NEIGHBOURS, {"id": issue_id}))
    blockers = [row for row in rows if vars(row)["is_blocker"]]
    return blockers, [row for row in rows if row not in blockers]


def height_of(issue_id: UUID) -> int:
    with connection.cursor() as cursor:
        cursor.execute(_HEIGHT, [issue_id])
        return int(cursor.fetchone()[0])


def waits_for(issue_ids: Collection[UUID], target_id: UUID) -> bool:
    """Whether the target is one of these issues, or blocks one of them at any remove."""
    with connection.cursor() as cursor:
        cursor.execute(_WAITS_FOR, [list(issue_ids), target_id])
        return bool(cursor.fetchone()[0])


def unresolved_blockers() -> QuerySet[Blocker]:
    """Only `done` resolves a blocker. A cancelled one waits for someone to take it off the list."""
    return Blocker.objects.exclude(blocked_by__status=Status.DONE)


def unresolved_blocker_ids(issue_id: UUID) -> list[UUID]:
    return list(unresolved_blockers().filter(issue_id=issue_id).values_list("blocked_by_id", flat=True))


def is_blocked() -> Exists:
    return Exists(unresolved_blockers().filter(issue=OuterRef("pk")))
