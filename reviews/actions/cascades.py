"""Starting a cascade, and what a person can do with its hold afterwards."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction

from reviews import db
from reviews.actions.runs import stop_runs
from reviews.actors import Actor
from reviews.cascades import changes, subtree
from reviews.cascades.operation import CASCADE, record
from reviews.cascades.planning import Plan, make_plan
from reviews.core import authority
from reviews.models import Issue
from reviews.models.cascades import HoldMember, HoldMode, TreeHold
from reviews.models.journals import UNDER_WAY, JournalState
from reviews.refusals import Code, Refusal
from reviews.workspaces import journaling

# A workspace is rolled back only after word from its process, and that takes time.
DEFAULT_GRACE_SECONDS = 30


def preview(actor: Actor, root: Issue, mode: str) -> Plan:
    """What `start_cascade` would do now. Changes nothing."""
    authority.require_person(actor, root.company_id, "preview a cascade")
    return make_plan(root, mode, subtree.read(root.id))


@transaction.atomic
def start_cascade(
    actor: Actor, root: Issue, mode: str, *, reason: str = "", grace_seconds: int | None = None, fingerprint: str = ""
) -> tuple[TreeHold, Plan]:
    """With no workspace to call the hook for, it is applied when this returns. Otherwise jobs go on with it.

    With the `fingerprint` of a preview, it does what that showed or nothing.
    """
    authority.require_person(actor, root.company_id, f"{mode} a subtree")
    assert actor.user_id
    plan = make_plan(root, mode, subtree.lock(root))
    if plan.refusal:
        raise plan.refusal
    if fingerprint and fingerprint != plan.fingerprint:
        message = "The subtree has changed since that preview, so nothing was done. Read the new preview first."
        raise Refusal(Code.STALE_REVISION, message)
    if grace_seconds is None:
        grace_seconds = DEFAULT_GRACE_SECONDS if plan.steps else 0
    hold = TreeHold(
        company_id=root.company_id,
        root=root,
        mode=mode,
        reason=reason,
        creator_id=actor.user_id,
        grace_seconds=grace_seconds,
        created_at=db.now(),
    )
    for step in plan.steps:
        step.arguments["snapshotId"] = step.arguments["snapshotId"] or hold.id
    hold.journal = journaling.open_journal(CASCADE, root.company_id, plan.steps)
    hold.save(force_insert=True)
    for member in plan.members:
        member.hold_id = hold.id
    HoldMember.objects.bulk_create(plan.members)
    record(actor, "created", hold, reason=reason, issues=len(plan.issues), warnings=plan.warnings)
    if mode == HoldMode.RESUME:
        _release(actor, root.company_id, plan.ends)
    elif mode == HoldMode.PAUSE or plan.steps:  # within one transaction, the row locks are the hold
        changes.place(hold, [node.id for node in plan.nodes])
    if mode in (HoldMode.PAUSE, HoldMode.CANCEL):
        # Dead holders too, so that every run is locked in one go, in id order.
        holders = {node.holder_id for node in plan.issues if node.holder_id}
        stop_runs(actor, holders, grace_seconds, reason=f"subtree_{mode}", holdId=hold.id)
    journaling.start(CASCADE, hold.journal)
    return hold, plan


@transaction.atomic
def release_hold(actor: Actor, seen: TreeHold, *, reason: str = "") -> TreeHold:
    """End a pause, or dismiss a cascade's undo failures. Any other hold holds nothing, and stays as it is."""
    hold = _lock(actor, seen, "release a hold")
    if hold.status in UNDER_WAY:
        raise Refusal(Code.STATUS_MISMATCH, f"The cascade is {hold.status}. Wait until it ends.", status=hold.status)
    if hold.status == JournalState.UNDO_FAILED:
        journaling.dismiss(hold.journal)
    elif hold.mode != HoldMode.PAUSE:
        return hold
    _release(actor, hold.company_id, [hold.id], reason)
    hold.refresh_from_db(fields=["released_at"])
    return hold


@transaction.atomic
def retry_undo(actor: Actor, seen: TreeHold) -> TreeHold:
    hold = _lock(actor, seen, "retry an undo")
    if hold.status != JournalState.UNDO_FAILED:
        message = f"The hold is {hold.status}, so it has no failed undo to retry."
        raise Refusal(Code.STATUS_MISMATCH, message, status=hold.status)
    journaling.retry(hold.journal)
    record(actor, "retried", hold)
    return hold


def _lock(actor: Actor, seen: TreeHold, purpose: str) -> TreeHold:
    authority.require_person(actor, seen.company_id, purpose)
    journaling.lock(seen.journal_id)
    return TreeHold.objects.select_related("journal", "root").get(id=seen.id)


def _release(actor: Actor, company_id: UUID, hold_ids: Collection[UUID], reason: str = "") -> None:
    held, now = changes.lock_issues_under(hold_ids), db.now()
    changes.extend_deadlines(held, now)
    changes.lift(actor, company_id, held)
    unreleased = TreeHold.objects.filter(id__in=hold_ids, released_at=None)
    for hold in unreleased.select_related("root"):
        record(actor, "released", hold, reason=reason)
    unreleased.update(released_at=now)
