"""Commenting on an issue."""

from uuid import UUID

from reviews.actors import Actor
from reviews.core import comments
from reviews.grammar.verdicts import read_verdict
from reviews.issues import editing
from reviews.issues.commenting import Verdict, say
from reviews.issues.transaction import writing
from reviews.models import CLOSED, Comment, Issue, Status
from reviews.refusals import invalid


def add_comment(
    actor: Actor,
    seen: Issue,
    body: str,
    *,
    opening_id: UUID | None = None,
    revision: str | None = None,
    client_request_id: str = "",
    reopen: bool = False,
) -> tuple[Comment, Verdict | None]:
    if not body.strip():
        raise invalid("body", "A comment cannot be blank.")
    text, reading = comments.Text.read(body, client_request_id), read_verdict(body)
    with writing(actor, seen, despite_tree_hold=not (reopen or (reading and reading.outcome))) as write:
        if reopen and write.issue.status in CLOSED:
            editing.apply(write, {"status": Status.TODO})
        return say(write, text, reading, opening_id, revision)
