"""Walking parents and blockers."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Value

from reviews import limits
from reviews.db import sql
from reviews.db.sql import Slot, among, compiled
from reviews.models import Blocker, Issue, Status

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
# Some issues, and all that wait for them or may come to, as dependants or as parents, at any remove.
# OFFSET keeps PostgreSQL from reading the whole index of children for each, while it believes that there are none.
_HELD_UP_BY = """
    WITH RECURSIVE held_up AS (
        SELECT {} AS id, false AS is_parent
        UNION
        SELECT further.* FROM held_up, LATERAL (
            SELECT issue_id, false FROM reviews_blocker WHERE blocked_by_id = held_up.id
            UNION ALL
            (SELECT parent_id, true FROM reviews_issue WHERE id = held_up.id OFFSET 0)
        ) AS further (id, is_parent) WHERE further.id IS NOT NULL
    )
"""
_HELD_UP = _HELD_UP_BY.format("%s::uuid")
_AWAITABLE_CHILDREN = f"""{_HELD_UP}
    SELECT identifier, status FROM reviews_issue
    WHERE parent_id = %s AND status NOT IN ('done', 'cancelled') AND id NOT IN (SELECT id FROM held_up)
    ORDER BY status = 'backlog', number LIMIT 20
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


@compiled
def _blocker_statuses(issue_id: Slot) -> QuerySet[Blocker, Any]:
    blockers = unresolved_blockers().filter(issue_id=issue_id).order_by("blocked_by__number")
    return blockers.values_list("blocked_by__identifier", "blocked_by__status")


def blocker_statuses(issue_id: UUID) -> dict[str, str]:
    """Of the unresolved ones, by identifier."""
    return dict(_blocker_statuses.rows(issue_id))


def awaitable_children(issue_id: UUID) -> dict[str, str]:
    """The statuses of the first few open children, the backlog last. One that waits for its parent is left out."""
    return dict(sql.rows(_AWAITABLE_CHILDREN, [issue_id, issue_id]))


def parents_held_up_by(issue_id: UUID) -> list[UUID]:
    return [id for (id,) in sql.rows(f"{_HELD_UP} SELECT id FROM held_up WHERE is_parent", [issue_id])]


def parents_held_up_by_any(issue_ids: Collection[UUID]) -> list[UUID]:
    held_up = _HELD_UP_BY.format("unnest(%s::uuid[])")
    return [id for (id,) in sql.rows(f"{held_up} SELECT id FROM held_up WHERE is_parent", [list(issue_ids)])]


def _edges_from(issue_ids: Collection[UUID], step: str) -> list[tuple[UUID, UUID]]:
    """Each issue that is reached, with one that `step` leads to from it. OFFSET keeps each step on its index."""
    walk = f"""
        WITH RECURSIVE walk (came_from, id) AS (
            SELECT NULL::uuid, unnest(%s::uuid[])
            UNION
            SELECT walk.id, further.id FROM walk, LATERAL ({step} OFFSET 0) AS further (id) WHERE further.id IS NOT NULL
        )
        SELECT came_from, id FROM walk WHERE came_from IS NOT NULL
    """
    return sql.rows(walk, [list(issue_ids)]) if issue_ids else []


def parents_above(issue_ids: Collection[UUID]) -> list[tuple[UUID, UUID]]:
    """Pairs of a child and its parent, at any remove."""
    return _edges_from(issue_ids, "SELECT parent_id FROM reviews_issue WHERE id = walk.id")


def children_below(issue_ids: Collection[UUID]) -> list[tuple[UUID, UUID]]:
    """Pairs of a parent and its child, at any remove."""
    return _edges_from(issue_ids, "SELECT id FROM reviews_issue WHERE parent_id = walk.id")


def dependants_behind(issue_ids: Collection[UUID]) -> list[tuple[UUID, UUID]]:
    """Pairs of a blocker and an issue that it blocks, at any remove."""
    return _edges_from(issue_ids, "SELECT issue_id FROM reviews_blocker WHERE blocked_by_id = walk.id")


@compiled
def _dependants(issue_id: Slot) -> QuerySet[Blocker, Any]:
    return Blocker.objects.filter(blocked_by_id=issue_id).values_list("issue_id")


def dependant_ids(issue_id: UUID) -> list[UUID]:
    return _dependants.column(issue_id)
