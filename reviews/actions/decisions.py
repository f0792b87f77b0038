"""Deciding a stage outright."""

from uuid import UUID

from reviews import comments, deciding
from reviews.actors import Actor
from reviews.deciding import Ballot
from reviews.models import Decision, Issue, Status
from reviews.transaction import writing


def decide(
    actor: Actor,
    seen: Issue,
    *,
    outcome: str,
    comment: str = "",
    opening_id: UUID | None = None,
    revision: str | None = None,
    override: bool = False,
) -> Decision:
    ballot = Ballot(outcome, comments.Text.read(comment), opening_id, revision, override)
    with writing(actor, seen) as write:
        if write.issue.submission and write.issue.status != Status.IN_REVIEW:
            raise deciding.stage_changed(write)
        return deciding.decide(write, ballot)
