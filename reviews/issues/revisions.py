"""A new revision that a forge reports."""

from reviews.actors import Actor
from reviews.issues import editing
from reviews.issues.reporting import report_changes
from reviews.issues.transaction import require_open, writing
from reviews.models import CLOSED, Issue
from reviews.queries.issues import Snapshot


def push_revision(actor: Actor, seen: Issue, revision: str) -> Snapshot:
    """New commits reached the issue's pull request. That is a fact, so it needs no authority and passes the guards."""
    with writing(actor, seen) as write:
        require_open(write.issue)
        write.states_fact = True
        if revision != write.issue.revision:
            editing.set_revision(write, revision)
            report_changes(write)
    return write.snapshot()


def credit_push(actor: Actor, seen: Issue) -> None:
    """The issue has this commit already, but only now learns who pushed it."""
    with writing(actor, seen, despite_tree_hold=True) as write:
        issue, write.states_fact = write.issue, True
        if issue.status not in CLOSED and actor.id not in (*issue.author_ids, *issue.reviser_ids):
            editing.set_revision(write, issue.revision)
