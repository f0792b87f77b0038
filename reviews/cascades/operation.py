"""A cascade as the compensation mechanism sees it: what it waits for, and how it ends either way."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef

from reviews import db
from reviews.actors import SYSTEM, Actor
from reviews.cascades import changes
from reviews.cascades.planning import still_cancelled
from reviews.core import events
from reviews.models import Run
from reviews.models.cascades import HoldMode, TreeHold
from reviews.models.journals import Journal
from reviews.principals import Principal
from reviews.workspaces import hook, occupancy
from reviews.workspaces.journaling import Failure


def record(actor: Actor, what: str, hold: TreeHold, **details: Any) -> None:
    events.record(actor, f"issue.tree_hold_{what}", hold.root, holdId=hold.id, mode=hold.mode, **details)


class Cascade(hook.HookOperation):
    kind = "cascade"

    def is_ready(self, journal: Journal) -> bool:
        """No workspace is touched while a process may be at work in any of them."""
        users = occupancy.lock_users(journal.company_id, set(journal.steps.values_list("target", flat=True)))
        at_work, now = list(users.filter(occupancy.MAY_BE_AT_WORK).select_related("agent")), db.now()
        if lost := [run for run in at_work if not run.is_live(now)]:
            raise Failure(
                f"The process of {_named(lost)} is not known to be gone, so no workspace was touched. "
                "Confirm that it is gone, then try again."
            )
        if at_work and now >= journal.hold.created_at + timedelta(seconds=journal.hold.grace_seconds):
            raise Failure(
                f"The process of {_named(at_work)} may still be at work, so no workspace was touched. "
                "Try again once it has stopped."
            )
        return not at_work

    def commit(self, journal: Journal) -> None:
        hold = journal.hold
        actor = Actor(Principal.user(hold.creator_id))
        if hold.mode in (HoldMode.CANCEL, HoldMode.RESTORE):
            held = changes.lock_issues_under([hold.id])
            hold.applied_at = db.now()
            _apply(actor, hold, hold.applied_at)
            changes.lift(actor, hold.company_id, held)
        else:
            hold.applied_at = hold.created_at
        hold.save(update_fields=["applied_at"])
        record(actor, "applied", hold)

    def unwound(self, journal: Journal) -> None:
        hold = journal.hold
        failures = hold.undo_failures
        stuck = hold.members.filter(workspace__in=[step.target for step in failures]).values("issue_id")
        changes.lift(SYSTEM, hold.company_id, changes.lock_issues_under([hold.id]).exclude(id__in=stuck))
        record(SYSTEM, journal.state, hold, error=journal.error, undoFailures=[step.undo_error for step in failures])


def _apply(actor: Actor, hold: TreeHold, now: datetime) -> None:
    if hold.mode == HoldMode.CANCEL:
        changes.cancel(actor, hold, now)
        return
    cancels = set(still_cancelled().filter(issue__in=hold.members.values("issue_id")).values_list("hold_id", flat=True))
    changes.restore(actor, hold, now)
    fully_restored = TreeHold.objects.filter(~Exists(still_cancelled().filter(hold=OuterRef("id"))), id__in=cancels)
    fully_restored.filter(released_at=None).update(released_at=now)


def _named(runs: list[Run]) -> str:
    return ", ".join(f"run {run.id} ({run.agent.name})" for run in runs[:10])


CASCADE = Cascade()
