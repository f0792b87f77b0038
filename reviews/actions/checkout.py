"""Taking an issue's lock, and giving it up."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import F, Func, QuerySet

from reviews import db
from reviews.actors import Actor
from reviews.core import authority, liveness
from reviews.core.issue_write import IssueWrite
from reviews.db.sql import Slot, among, compiled
from reviews.issues.transaction import admit, begin, finish, for_update, lock_issues, writing
from reviews.locks import attempts, ownership
from reviews.locks.attempts import RetryLimit
from reviews.models import CLOSED, Issue, Run, Status, WaitReason
from reviews.models.waits import ON_OFFER
from reviews.queries import work
from reviews.queries.issues import Snapshot
from reviews.refusals import Code, Refusal
from reviews.waits import assessment

# How long claim-next waits for a busy row before it passes it over.
PATIENCE_SECONDS = 0.25
# After that it waits for none of the company's rows for this long, so that many callers cost no more than one.
IMPATIENT_SECONDS = 5
BUSY_ROWS_TRIED = 500

_impatient_until: dict[UUID, float] = {}


def checkout(
    actor: Actor, seen: Issue, *, agent_id: UUID | None = None, expected_statuses: Collection[str] = Status.values
) -> Snapshot:
    with writing(actor, seen) as write:
        _require_run(actor)
        if agent_id not in (None, actor.agent_id):
            raise Refusal(Code.FORBIDDEN, "A run checks out for its own agent only. Send its id as agentId.")
        status = write.issue.status
        if not write.holds_lock and status not in expected_statuses:
            if write.holder:
                raise ownership.locked_out(write)
            raise Refusal(
                Code.STATUS_MISMATCH, f"The issue is {status}, which is not among expectedStatuses.", status=status
            )
        ownership.claim(write)
    return write.snapshot()


def claim_next(
    actor: Actor, limit: RetryLimit | None = None, only: Collection[str] = (), *, busy: set[UUID] | None = None
) -> Snapshot | None:
    """Lock the agent's best piece of work, if it has any. Asking renews the run's lease either way.

    Issues that are passed over because their rows stay locked are added to `busy`.
    """
    run_id, agent_id = _require_run(actor)
    (company_id,) = actor.company_ids
    kinds, tried, busy = frozenset(only) or work.KINDS_OF_WORK, set[UUID](), set() if busy is None else busy
    while len(busy) < BUSY_ROWS_TRIED and (ids := work.candidates(company_id, agent_id, tried | busy, kinds)):
        try:
            with transaction.atomic():
                if not (issue := _lock_best(company_id, ids)):
                    busy.update(ids)
                    continue
                tried.add(issue.id)
                write = begin(actor, issue, issue)
                admit(write, [issue])
                _claim_offered(write, agent_id, limit, kinds)
                finish(write)
            return write.snapshot()
        except Refusal as refusal:
            if refusal.code == Code.RUN_NOT_LIVE:
                raise
    with transaction.atomic():
        liveness.prove_live(actor, *liveness.lock_run(run_id))
    return None


@compiled
def _first_unlocked(ids: Slot) -> QuerySet[Issue]:
    in_order = Func(ids, F("id"), function="array_position")
    return for_update(skip_locked=True).filter(among("id", ids)).order_by(in_order)[:1]


def _lock_best(company_id: UUID, ids: list[UUID]) -> Issue | None:
    """Pass over issues that others are claiming. If all are busy, wait a moment: it may be only for a comment."""
    if unlocked := _first_unlocked(ids):
        return unlocked[0]
    if time.monotonic() < _impatient_until.get(company_id, 0):
        return None
    try:
        with db.waiting_for_locks(PATIENCE_SECONDS):
            return lock_issues(company_id, ids[:1])[ids[0]]
    except db.StillLocked:
        _impatient_until[company_id] = time.monotonic() + IMPATIENT_SECONDS
        return None


def _claim_offered(write: IssueWrite, agent_id: UUID, limit: RetryLimit | None, kinds: frozenset[str]) -> None:
    """The issue was chosen before it was locked, so it may have moved on."""
    issue = write.issue
    write.reassess |= issue.waiting_reason not in ON_OFFER
    assessment.assess(write)
    if issue.status == Status.IN_REVIEW:
        is_for_agent = issue.pinned_agent_id == agent_id and work.kind_of_work(write.stage.type) in kinds
    else:
        is_for_agent = work.WORK in kinds and agent_id not in issue.needed_reviewer_ids
    # Whether a holder gives way is for the claim to say.
    if not is_for_agent or issue.waiting_reason not in (*ON_OFFER, WaitReason.RUN) or write.holds_lock:
        raise ownership.locked_out(write)
    ownership.claim(write)
    if limit:
        attempts.count(issue, limit)


def _require_run(actor: Actor) -> tuple[UUID, UUID]:
    if not actor.run_id or not actor.agent_id:
        raise ownership.not_a_run()
    return actor.run_id, actor.agent_id


def release(actor: Actor, seen: Issue) -> Snapshot:
    """Work goes back to `todo`, unassigned. A review loses its lock and nothing else."""
    with writing(actor, seen) as write:
        issue = write.issue
        if issue.status == Status.IN_REVIEW:
            _require_own_review(write)
        elif issue.status == Status.IN_PROGRESS:
            ownership.assert_checkout_owner(write)
        elif issue.assignee or issue.status in CLOSED:
            authority.require_editor(write)
        holder = write.holder
        ownership.free(write)
        if issue.status not in (Status.IN_REVIEW, *CLOSED):
            issue.assignee = None
            issue.status = Status.TODO if issue.status == Status.IN_PROGRESS else issue.status
        if holder or write.changed("status", "assignee_agent_id", "assignee_user_id"):
            write.record("issue.released", runId=holder and holder.id, status=issue.status)
    return write.snapshot()


def _require_own_review(write: IssueWrite) -> None:
    if not write.actor.agent_id:
        return
    ownership.assert_pending_review_run_ownership(write)
    if write.holder and not write.holds_lock:
        raise ownership.locked_out(write)
    if write.actor.principal not in (write.issue.assignee, write.issue.pinned):
        raise Refusal(Code.FORBIDDEN, "This review is not yours to release.")


@dataclass(frozen=True)
class ForcedRelease:
    snapshot: Snapshot
    previous_holder: Run | None


def force_release(actor: Actor, seen: Issue, *, expected_epoch: int | None = None) -> ForcedRelease:
    """Free the lock, whoever holds it. With `expected_epoch`, only if nobody has taken it since."""
    with writing(actor, seen) as write:
        authority.require_person(actor, seen.company_id, "force a release")
        if holder := write.holder:
            if expected_epoch not in (None, write.lock.epoch):
                raise ownership.locked_out(write)
            ownership.free(write)
            write.record("issue.force_released", runId=holder.id, agentId=holder.agent_id)
    return ForcedRelease(write.snapshot(), holder)
