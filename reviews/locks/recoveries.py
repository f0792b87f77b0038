"""Opening and resolving the recoveries of lost runs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from reviews.actors import SYSTEM, Actor
from reviews.core import events
from reviews.core.issue_write import IssueWrite
from reviews.db import sql
from reviews.db.sql import Slot, compiled
from reviews.models import CLOSED, Agent, Event, Issue, ProcessState, Recovery, Run, Wake, WakeReason
from reviews.principals import columns
from reviews.queries.people import managers_of, person_in_charge
from reviews.refusals import Code, Refusal


def open_if_lost(write: IssueWrite, holder: Run) -> None:
    if holder.process_state != ProcessState.UNCERTAIN:
        return
    issue = write.issue
    issue.has_recoveries = True
    manager = next((agent for agent in managers_of(holder.agent_id) if agent.status == Agent.Status.ACTIVE), None)
    owner = manager.principal if manager else person_in_charge(issue)
    recovery = Recovery(
        company_id=issue.company_id,
        issue=issue,
        run=holder,
        opening_id=write.lock.opening_id,
        **columns("owner", owner),
        needs_confirmation=_on_lost_run.column(holder.agent_id) == [Agent.OnLostRun.CONFIRM],
        created_at=write.now,
    )
    sql.insert([recovery])
    write.record_as_system(
        "issue.recovery_opened",
        recoveryId=recovery.id,
        runId=holder.id,
        owner=owner.as_json(),
        needsConfirmation=recovery.needs_confirmation,
    )
    if issue.status in CLOSED and not recovery.needs_confirmation:  # a cascade cancelled it with its holder
        resolve_as_moot(write)
    elif manager:
        # The loss is not the owner's own act, even when its request is the one that noticed.
        write.wakes.append(Wake(agent=manager, issue=issue, reason=WakeReason.RECOVERY_OPENED, created_at=write.now))


@compiled
def _on_lost_run(agent_id: Slot) -> QuerySet[Agent, Any]:
    return Agent.objects.filter(id=agent_id).values_list("on_lost_run")


def settle_before_claim(write: IssueWrite) -> None:
    """Refuse the claim while a lost process may still be at work that must not run twice."""
    recoveries = open_on(write.issue)
    for recovery in recoveries:
        if recovery.needs_confirmation:
            raise Refusal(
                Code.NEEDS_RECOVERY,
                "A lost run's process may still be working on this issue. Its recovery must be confirmed first.",
                runId=recovery.run_id,
                ownerAgentId=recovery.owner_agent_id,
                ownerUserId=recovery.owner_user_id,
            )
    write.events += _resolve(SYSTEM, recoveries, "checked_out", write.now)


def resolve_as_moot(write: IssueWrite) -> None:
    """The stage or the issue has closed, so there is nothing to retry."""
    recoveries = [recovery for recovery in open_on(write.issue) if not recovery.needs_confirmation]
    write.events += _resolve(SYSTEM, recoveries, "closed", write.now)


def resolve_all_as_moot(issues: QuerySet[Issue], now: datetime) -> list[Event]:
    return _resolve(SYSTEM, list(_lock_open(issue__in=issues, needs_confirmation=False)), "closed", now)


def resolve_for_run(actor: Actor, run: Run, resolution: str, now: datetime) -> list[UUID]:
    """The process of this locked run is known to be gone. Returns the issues that had waited for that."""
    recoveries = list(_lock_open(run=run))
    topics = [
        events.work_topic(run.company_id, recovery.issue.pinned_agent_id or recovery.issue.assignee_agent_id)
        for recovery in recoveries
    ]
    events.publish(_resolve(actor, recoveries, resolution, now), topics)
    return [recovery.issue_id for recovery in recoveries if recovery.needs_confirmation]


def _lock_open(**which: object) -> QuerySet[Recovery]:
    unresolved = Recovery.objects.filter(**which, status=Recovery.Status.OPEN)
    return unresolved.select_related("issue").select_for_update(no_key=True, of=["self"]).order_by("id")


@compiled
def _open_on(issue_id: Slot) -> QuerySet[Recovery]:
    return _lock_open(issue_id=issue_id).select_related(None)


def open_on(issue: Issue) -> list[Recovery]:
    return _open_on(issue.id) if issue.has_recoveries else []


def _resolve(actor: Actor, recoveries: Sequence[Recovery], resolution: str, now: datetime) -> list[Event]:
    if recoveries:
        Recovery.objects.filter(id__in=[recovery.id for recovery in recoveries]).update(
            status=Recovery.Status.RESOLVED, resolution=resolution, resolved_at=now
        )
    return [
        events.event(actor, "issue.recovery_resolved", r.issue, recoveryId=r.id, runId=r.run_id, resolution=resolution)
        for r in recoveries
    ]
