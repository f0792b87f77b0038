"""What a cascade does to its issues, whose rows the caller has locked. Queries do not grow in number with them."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from reviews import db
from reviews.actors import Actor
from reviews.cascades import subtree
from reviews.cascades.effects import RESTORED_AS_THEY_WERE
from reviews.core import events, liveness, outbox
from reviews.core.issue_write import IssueWrite
from reviews.issues import wakes
from reviews.issues.transaction import begin, finish, for_update
from reviews.locks import attempts, ownership, recoveries
from reviews.models import CLOSED, CheckoutLock, Event, Issue, Opening, Status, WaitReason, Wake, WakeReason
from reviews.models.cascades import HoldMode, TreeHold
from reviews.queries.links import landing_stages
from reviews.stages import resets, transitions
from reviews.waits import assessment
from reviews.waits.reasons import HEAD_OF_HOLD

_AT_REST = Q(status__in=[Status.BACKLOG, *CLOSED])
_UNASSESSED = assessment.columns_for_all("", None)


def place(hold: TreeHold, ids: Collection[UUID]) -> None:
    """A run that a cascade stops has not failed at its issue, so its attempts are forgotten."""
    issues, held = Issue.objects.filter(id__in=ids), {"hold": hold, **attempts.FORGOTTEN}
    issues.filter(_AT_REST).update(**held)
    issues.exclude(_AT_REST).update(**held, **assessment.columns_for_all(WaitReason.ON_HOLD, db.now()))
    assessment.leave_to_sweep(issues.exclude(_AT_REST).filter(HEAD_OF_HOLD).values_list("id", flat=True))


def lock_issues_under(hold_ids: Collection[UUID]) -> QuerySet[Issue]:
    held = Issue.objects.filter(hold__in=hold_ids)
    if not (ids := list(held.values_list("id", flat=True))):
        return held.none()  # costs no further query, while other writes may be waiting for the cascade's rows
    subtree.lock_rows(ids)
    return held


def lift(actor: Actor, company_id: UUID, issues: QuerySet[Issue]) -> None:
    """Each open issue gets an event, so that whatever the hold turned away, such as a push, can catch up."""
    if freed := issues.exclude(status__in=CLOSED).values_list("id", "hold_id"):
        _publish(actor, company_id, "issue.hold_lifted", {id: {"holdId": hold_id} for id, hold_id in freed}, db.now())
    _tell_takers(company_id, issues)
    landing = issues.filter(status=Status.IN_REVIEW, id__in=landing_stages().values("issue_id"))
    outbox.queue_following_all(landing.values_list("id", flat=True))
    issues.exclude(_AT_REST).update(hold=None, **_UNASSESSED)
    issues.update(hold=None)


def _tell_takers(company_id: UUID, issues: QuerySet[Issue]) -> None:
    takers = issues.values_list("assignee_agent_id", "pinned_agent_id").distinct()
    events.notify(events.work_topic(company_id, agent_id) for pair in takers for agent_id in pair)


def extend_deadlines(paused: QuerySet[Issue], now: datetime) -> None:
    """Nobody could review during a pause, so it does not count against them."""
    since = Subquery(TreeHold.objects.filter(id=OuterRef("hold_id"), mode=HoldMode.PAUSE).values("created_at"))
    paused.filter(deadline_at__isnull=False, hold__mode=HoldMode.PAUSE).update(
        deadline_at=F("deadline_at") + (Value(now) - since)
    )


def cancel(actor: Actor, hold: TreeHold, now: datetime) -> None:
    """`transitions.cancel` for a set of issues."""
    members = hold.members.values("issue_id")
    root = for_update().get(id=hold.root_id)
    _free_live_holders(members)
    Opening.objects.filter(issue__in=members, closed_at=None).update(closed_at=now)
    Wake.objects.filter(issue__in=members).exclude(reason__in=Wake.ADDRESSED).delete()
    issues = Issue.objects.filter(id__in=members)
    issues.filter(status=Status.IN_REVIEW).update(**resets.cancelled(now, in_review=True))
    issues.update(
        **resets.cancelled(now, in_review=False), **attempts.FORGOTTEN, **_UNASSESSED, updated_at=now, hold=None
    )
    _recheck_neighbours(hold)
    events.publish(recoveries.resolve_all_as_moot(issues, now))
    _publish(actor, hold.company_id, "issue.cancelled", _details(hold), now)
    if root.status not in CLOSED:
        _wake_parent(actor, root.id, now)


def _wake_parent(actor: Actor, root_id: UUID, now: datetime) -> None:
    """Only the root has a parent outside the tree, which may have been waiting for it."""
    root = for_update().get(id=root_id)
    write = IssueWrite(actor, root, root.lock, holder=None, run=None, now=now)
    wakes.wake_those_waiting(write)
    finish(write)


def _free_live_holders(members: QuerySet[Any]) -> None:
    """A dead holder's lock already counts as free. It is left to the reaper, which opens the recovery."""
    holders = dict(CheckoutLock.objects.filter(issue__in=members, run__isnull=False).values_list("issue_id", "run_id"))
    if holders:
        runs, now = liveness.lock_runs(holders.values())
        ownership.free_all([issue_id for issue_id, run_id in holders.items() if runs[run_id].is_live(now)])


def restore(actor: Actor, hold: TreeHold, now: datetime) -> None:
    """Back to the old statuses, with no approvals, as after any reopening. Work in progress becomes `todo`.

    Each review is opened on its own, by the usual rules, so only these cost queries.
    """
    members = hold.members.values("issue_id")
    reviews = hold.members.filter(open_status=Status.IN_REVIEW).values("issue_id")
    kept = hold.members.filter(issue=OuterRef("id"), open_status__in=RESTORED_AS_THEY_WERE)
    issues = Issue.objects.filter(id__in=members)
    status = Coalesce(Subquery(kept.values("open_status")), Value(Status.TODO))
    restored = {"status": status, "updated_at": now, "hold": None}
    issues.exclude(id__in=reviews).update(**resets.reopened() | restored)
    issues.filter(id__in=reviews).update(**resets.reopened(keeps_submission=True) | restored)
    _tell_takers(hold.company_id, issues)
    _recheck_neighbours(hold)
    _publish(actor, hold.company_id, "issue.restored", _details(hold), now)
    assigned = issues.exclude(id__in=reviews).exclude(status=Status.BACKLOG).exclude(assignee_agent=None)
    Wake.objects.bulk_create(
        Wake(agent_id=agent_id, issue_id=issue_id, reason=WakeReason.ASSIGNED, created_at=now)
        for issue_id, agent_id in assigned.values_list("id", "assignee_agent_id")
    )
    under_review = list(for_update().filter(id__in=reviews).order_by("id"))
    if holders := [issue.lock.run_id for issue in under_review if issue.lock.run_id]:
        liveness.lock_runs(holders)
    for issue in under_review:
        write = begin(actor, issue, issue)
        transitions.restart(write)
        finish(write)


def _recheck_neighbours(hold: TreeHold) -> None:
    """The issues outside the hold that may wait for one of its members."""
    members = hold.members.values("issue_id")
    others = Issue.objects.exclude(id__in=members).values_list("id", flat=True)
    assessment.leave_to_sweep(
        others.filter(blockers__blocked_by__in=members).union(others.filter(children__in=members))
    )


def _details(hold: TreeHold) -> dict[UUID, Any]:
    return {id: {"holdId": hold.id} for id in hold.members.values_list("issue_id", flat=True)}


def _publish(actor: Actor, company_id: UUID, action: str, details: dict[UUID, Any], now: datetime) -> None:
    """One event for each issue, without loading it."""
    shared = {"company_id": company_id, "action": action, "entity_type": "issue", "actor_user_id": actor.user_id}
    events.publish([Event(**shared, entity_id=id, issue_id=id, details=details[id], created_at=now) for id in details])
