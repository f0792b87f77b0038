"""Closing an issue without its review, on an admin's word."""

from uuid import UUID

from django.db import transaction

from reviews.actions.decisions import decide
from reviews.actions.issues import Updated
from reviews.actors import Actor
from reviews.core import authority, comments
from reviews.issues import editing
from reviews.issues.editing import Changes
from reviews.issues.reporting import report_changes
from reviews.issues.transaction import writing
from reviews.models import CLOSED, Issue, Outcome, Status
from reviews.queries.issues import snapshots_of
from reviews.refusals import Code, Refusal
from reviews.stages import transitions, voting


@transaction.atomic
def close_by_override(
    actor: Actor, seen: Issue, *, comment: str = "", opening_id: UUID | None = None, seen_fields: Changes | None = None
) -> Updated:
    """Submit it if need be, and record an override of each stage that is left. All of that happens, or none."""
    with writing(actor, seen) as write:
        issue, was, stored = write.issue, write.issue.status, None
        if opening_id != issue.opening_id if opening_id else write.overtaken:
            raise voting.stage_changed(write)
        editing.require_unchanged(write, seen_fields or {})
        authority.require_admin(actor, issue.company_id, "override a review")
        if was in CLOSED:
            raise Refusal(Code.STATUS_MISMATCH, f"The issue is {was}, so there is nothing to override.", status=was)
        if not comment.strip():
            raise Refusal(Code.COMMENT_REQUIRED, "An override needs a comment that gives its reason.")
        if was != Status.IN_REVIEW:
            transitions.submit(write, Status.DONE, to_override=True)
            if issue.status == Status.DONE:  # no decision will hold the reason
                stored = comments.store(write, comments.Text.read(comment))
            report_changes(write)

    overridden = set()
    while (now := snapshots_of([issue.id])[0]).issue.status != Status.DONE:
        if now.issue.status != Status.IN_REVIEW or now.issue.stage_id in overridden:
            message = "A stage fails as soon as it opens, as with a red check, so nothing was changed. Mend that first."
            raise Refusal(Code.STATUS_MISMATCH, message, status=was)
        overridden.add(now.issue.stage_id)
        stored = decide(
            actor, now.issue, outcome=Outcome.APPROVED, comment=comment, opening_id=now.issue.opening_id, override=True
        ).comment
    return Updated(now, {"status": {"from": was, "to": Status.DONE}}, stored, None)
