"""The transaction around every write to an issue: locks in order, liveness, and what must be true at commit."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from reviews import attempts, authority, db, events, liveness, ownership, wakes, workflow, workspaces
from reviews.actors import SYSTEM, Actor
from reviews.models import Issue, Status
from reviews.refusals import Code, Refusal, not_found
from reviews.sql import Slot, among, compiled
from reviews.writes import IssueWrite


@contextmanager
def writing(
    actor: Actor,
    seen: Issue,
    *,
    rewires: bool = False,
    names_workspace: bool = False,
    parent_id: UUID | None = None,
    even_if_held: bool = False,
) -> Iterator[IssueWrite]:
    """Lock the issue and yield it, read afresh. `seen` is the issue as it was when the request arrived.

    A write that `rewires` parents or blockers waits for any other in the company, so two cannot close a cycle together.
    """
    write = None
    try:
        with transaction.atomic():
            if rewires:
                db.lock_names(f"graph:{seen.company_id}")
            if names_workspace:
                workspaces.lock(seen.company_id)
            rows = lock_issues(seen.company_id, [seen.id, parent_id])
            if seen.id not in rows:
                raise not_found("issue")
            write = begin(actor, rows[seen.id], seen)
            admit(write, [] if even_if_held else list(rows.values()))
            yield write
            finish(write)
    except Refusal:
        # The reap was rolled back with the rest, but the refusal may point to the recovery that it opens.
        if write and write.reaped and actor is not SYSTEM:
            with writing(SYSTEM, seen, even_if_held=True):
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
        require_not_held(issue)
    authority.require_writer(write.actor, write.issue.company_id)


def require_not_held(issue: Issue) -> None:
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
        write.add_author(issue.assignee_agent_id or issue.assignee_user_id)
    if write.changed("author_ids") or write.policy_changed:
        issue.needed_reviewer_ids = workflow.needed_reviewers(write.stages.policy, issue.author_ids)
    if write.changed("opening_id", "pinned_agent_id", "pinned_user_id", "last_decision_id"):
        voters = workflow.yet_to_vote(write.stage, issue.author_ids, write.votes) if issue.opening_id else []
        issue.co_reviewer_ids = [voter.id for voter in voters if voter.user_id and voter != issue.pinned]
    ownership.free_if_outgrown(write)
    attempts.forget_if_moved(write)
    if write.events:
        issue.updated_at = write.now
    if columns := [column for column, before in write.before.items() if getattr(issue, column) != before]:
        write.batch.update(issue, columns)
    wakes.settle(write)
    events.publish(write.events, write.topics, write.batch)
