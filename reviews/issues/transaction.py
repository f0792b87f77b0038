"""The transaction around every write to an issue: locks in order, liveness, and what must be true at commit."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from reviews import db
from reviews.actors import SYSTEM, Actor
from reviews.core import authority, events, liveness
from reviews.core.issue_write import IssueWrite
from reviews.db.sql import Slot, among, compiled
from reviews.issues import wakes
from reviews.locks import attempts, ownership
from reviews.models import CLOSED, Issue, Status
from reviews.moved import old_keywords
from reviews.policy import rules
from reviews.refusals import Code, Refusal, not_found
from reviews.waits import assessment, dependencies
from reviews.workspaces import occupancy

# How many other issues one write reassesses before it leaves the rest to the sweep.
REASSESSED_AT_ONCE = 25


@old_keywords(rewires="changes_graph", even_if_held="despite_tree_hold")
@contextmanager
def writing(
    actor: Actor,
    seen: Issue,
    *,
    changes_graph: bool = False,
    names_workspace: bool = False,
    parent_id: UUID | None = None,
    despite_tree_hold: bool = False,
    blocker_ids: Collection[UUID] = (),
) -> Iterator[IssueWrite]:
    """Lock the issue and yield it, read afresh. `seen` is the issue as it was when the request arrived.

    A write that changes parents or blockers waits for any other in the company, so two cannot close a cycle together.
    """
    write = None
    try:
        with transaction.atomic():
            if changes_graph:
                lock_graph(seen.company_id)
            if names_workspace:
                occupancy.lock(seen.company_id)
            lock_with_blockers(seen.company_id, [seen.id, parent_id], blocker_ids)
            rows = lock_issues(seen.company_id, [seen.id, parent_id])
            if seen.id not in rows:
                raise not_found("issue")
            write = begin(actor, rows[seen.id], seen)
            admit(write, [] if despite_tree_hold else list(rows.values()))
            yield write
            finish(write)
    except Refusal:
        # The reap was rolled back with the rest, but the refusal may point to the recovery that it opens.
        if write and write.reaped and actor is not SYSTEM:
            with writing(SYSTEM, seen, despite_tree_hold=True):
                pass
        raise


def for_update(*, skip_locked: bool = False) -> QuerySet[Issue]:
    # Locking the lock's row too makes PostgreSQL re-read it after a wait. NO KEY leaves foreign key checks unblocked.
    with_lock = Issue.objects.select_related("lock").filter(lock__isnull=False)
    return with_lock.select_for_update(no_key=True, skip_locked=skip_locked)


@compiled
def _locked(company_id: Slot, ids: Slot) -> QuerySet[Issue]:
    return for_update().filter(among("id", ids), company_id=company_id).order_by("id")


def lock_issues(company_id: UUID, ids: Sequence[UUID | None]) -> dict[UUID, Issue]:
    """Row locks are taken in one order: issues by id, then runs by id."""
    return {issue.id: issue for issue in _locked(company_id, [id for id in ids if id])}


def lock_graph(company_id: UUID) -> None:
    db.lock_names(f"graph:{company_id}")


def lock_with_blockers(company_id: UUID, ids: Sequence[UUID | None], blocker_ids: Collection[UUID]) -> None:
    """Of adding a blocker and closing it, one must see the other."""
    if blocker_ids:
        rows = Issue.objects.filter(company=company_id, id__in=[*filter(None, ids), *blocker_ids])
        list(rows.select_for_update(no_key=True).order_by("id").values_list("id"))


def begin(actor: Actor, issue: Issue, seen: Issue) -> IssueWrite:
    """Lock the acting run and the holder of a locked issue, and reap the holder if it is dead."""
    waited = None if actor.arrived is None else timedelta(seconds=time.monotonic() - actor.arrived)
    lock = issue.lock
    runs, now = liveness.lock_runs([actor.run_id, lock.run_id])
    holder = runs[lock.run_id] if lock.run_id else None
    write = IssueWrite(actor, issue, lock, holder, run=runs.get(actor.run_id) if actor.run_id else None, now=now)
    opened_since = waited is not None and issue.opened_at is not None and issue.opened_at > now - waited
    write.overtaken = opened_since or seen.opening_id != issue.opening_id
    ownership.reap(write)
    return write


def admit(write: IssueWrite, must_be_free: Sequence[Issue]) -> None:
    if write.actor.run_id:
        if write.run is None:
            raise not_found("run")
        liveness.prove_live(write.actor, write.run, write.now, write.batch)
    for issue in must_be_free:
        require_no_tree_hold(issue)
    authority.require_writer(write.actor, write.issue.company_id)


def require_open(issue: Issue) -> None:
    if issue.status in CLOSED:
        raise Refusal(Code.STATUS_MISMATCH, f"The issue is {issue.status}.", status=issue.status)


def require_no_tree_hold(issue: Issue) -> None:
    if issue.hold_id:
        raise Refusal(
            Code.TREE_HELD,
            f"{issue.identifier} is in a subtree that a person has put on hold. Wait until the hold is lifted.",
            holdId=issue.hold_id,
        )


def finish(write: IssueWrite) -> None:
    """Derive what follows from the issue's new state, then write it with its events and wakes."""
    issue = write.issue
    if issue.status == Status.IN_PROGRESS:
        issue.started_at = issue.started_at or write.now
        takes_it = write.holds_lock or write.changed("status", "assignee_agent_id", "assignee_user_id")
        if takes_it and issue.assignee == write.actor.principal:
            write.add_author(write.actor.id)
    if write.changed("author_ids") or write.policy_changed:
        issue.needed_reviewer_ids = rules.needed_reviewers(write.stages.policy, issue.author_ids)
    if write.changed("opening_id", "pinned_agent_id", "pinned_user_id", "standing_vote_ids"):
        voters = rules.yet_to_vote(write.stage, issue.author_ids, write.votes) if issue.opening_id else []
        issue.co_reviewer_ids = [voter.id for voter in voters if voter.user_id and voter != issue.pinned]
    ownership.free_if_obsolete(write)
    attempts.forget_if_moved(write)
    assessment.assess(write)
    if write.events:
        issue.updated_at = write.now
    if not write.is_stored:
        write.batch.insert([issue])
        write.is_stored = True
    elif columns := write.changed_columns():
        write.batch.update(issue, columns)
    wakes.settle(write)
    events.publish(write.events, write.topics, write.batch)
    write.is_finished = True
    reassess(dependencies.affected_by(write))


def reassess(ids: Collection[UUID]) -> None:
    """Something that these issues may wait for has changed. It waits for no row, so it needs no order of locks."""
    if not ids:
        return
    free = list(for_update(skip_locked=True).filter(id__in=list(ids)[:REASSESSED_AT_ONCE]))
    assessment.leave_to_sweep(set(ids) - {issue.id for issue in free})
    now = db.now()
    for issue in free:
        if not issue.lock.run_id:  # else it is assessed when the lock is freed
            write = IssueWrite(SYSTEM, issue, issue.lock, holder=None, run=None, now=now)
            write.reassess = True
            finish(write)
