"""Reading an issue's subtree, and locking it so that nothing escapes."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from django.db import connection

from reviews.db.internals import extend_deadlines
from reviews.issues.transaction import lock_graph
from reviews.models import Issue
from reviews.workspaces import occupancy

ISSUES_A_SECOND = 500  # a large cascade's statements are this slow, at worst

_NODES = """
    WITH RECURSIVE tree AS (
        SELECT %s::uuid AS id, 0 AS depth
        UNION ALL
        SELECT issue.id, depth + 1 FROM reviews_issue AS issue JOIN tree ON issue.parent_id = tree.id
    )
    SELECT id, identifier, title, status, parent_id, depth, workspace, hold_id, run_id,
        started_at IS NOT NULL OR cardinality(author_ids) > 0,
        cardinality(standing_vote_ids), cardinality(open_question_ids)
    FROM tree JOIN reviews_issue USING (id) JOIN reviews_checkoutlock ON issue_id = id
    ORDER BY number
"""


class Node(NamedTuple):
    id: UUID
    identifier: str
    title: str
    status: str
    parent_id: UUID | None
    depth: int
    workspace: str
    hold_id: UUID | None
    holder_id: UUID | None
    started: bool
    approvals: int
    questions: int


def read(root_id: UUID) -> list[Node]:
    """The root and everything below it, oldest first."""
    with connection.cursor() as cursor:
        cursor.execute(_NODES, [root_id])
        return [Node(*row) for row in cursor.fetchall()]


def lock(root: Issue) -> list[Node]:
    """Lock every row of the subtree, and return it as it is then.

    A child can be added until its parent is locked, so this reads again until it finds none. Late children are locked
    out of id order. That cannot deadlock: whoever else may lock one together with another issue holds a named lock.
    """
    lock_graph(root.company_id)
    occupancy.lock(root.company_id)
    locked: set[UUID] = set()
    while True:
        nodes = read(root.id)
        unlocked = {node.id for node in nodes} - locked
        if not unlocked:
            return nodes
        lock_rows(unlocked)
        locked |= unlocked


def lock_rows(ids: Iterable[UUID]) -> None:
    ids = list(ids)
    extend_deadlines(len(ids) / ISSUES_A_SECOND)
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM reviews_issue WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE", [ids])
