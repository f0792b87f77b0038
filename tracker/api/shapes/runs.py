"""Runs and recoveries."""

from datetime import datetime
from typing import Any
from uuid import UUID

from typing_extensions import TypedDict

from reviews.models import ProcessState, Recovery, Run, RunStatus
from tracker.api.shapes.issues import PrincipalShape, principal


class ProcessShape(TypedDict):
    state: str
    host: str | None
    pid: int | None


class CancelRequestShape(TypedDict):
    id: UUID
    requestedAt: datetime | None
    deadline: datetime | None


class UsageShape(TypedDict):
    model: str | None
    inputTokens: int | None
    outputTokens: int | None
    costUsd: float | None


class RunShape(TypedDict):
    id: UUID
    runId: UUID
    companyId: UUID
    agentId: UUID
    status: str
    leaseSeconds: int
    leaseExpiresAt: datetime
    process: ProcessShape | None
    cancelRequest: CancelRequestShape | None
    result: Any
    usage: UsageShape | None
    outage: bool
    spentAttempt: bool
    lostIssueIds: list[UUID]
    workspace: str | None
    cleanup: str
    cleanupState: str | None
    deleteCleanupDispatchedAt: datetime | None
    startedAt: datetime
    finishedAt: datetime | None
    errorCode: str | None
    invocationSource: str
    triggerDetail: None
    contextSnapshot: None


class RunWithToken(RunShape):
    token: str


class RecoveryShape(TypedDict):
    id: UUID
    issueId: UUID
    runId: UUID
    status: str
    needsConfirmation: bool
    owner: PrincipalShape | None
    ownerAgentId: UUID | None
    ownerUserId: UUID | None
    resolution: str | None
    createdAt: datetime
    resolvedAt: datetime | None


def run(row: Run) -> RunShape:
    """Of a run that was read with its `now`."""
    status = row.status_at(row.now)
    state = row.process_state if status == row.status else ProcessState.UNCERTAIN
    request = None
    if row.cancel_request_id and not row.cancel_acknowledged_at:
        request = CancelRequestShape(
            id=row.cancel_request_id, requestedAt=row.cancel_requested_at, deadline=row.cancel_deadline
        )
    return {
        "id": row.id,
        "runId": row.id,
        "companyId": row.company_id,
        "agentId": row.agent_id,
        "status": status,
        "leaseSeconds": row.lease_seconds,
        "leaseExpiresAt": row.lease_expires_at,
        "process": {"state": state, "host": row.process_host or None, "pid": row.process_pid} if state else None,
        "cancelRequest": request,
        "result": row.result,
        "usage": row.usage,
        "outage": row.outage,
        "spentAttempt": row.spent_attempt,
        "lostIssueIds": row.lost_issue_ids,
        "workspace": row.workspace or None,
        "cleanup": row.cleanup,
        "cleanupState": row.cleanup_state if row.cleanup == Run.Cleanup.DELETE else None,
        "deleteCleanupDispatchedAt": row.delete_cleanup_dispatched_at,
        "startedAt": row.created_at,
        "finishedAt": row.finished_at,
        "errorCode": "lease_lapsed" if status == RunStatus.TIMED_OUT else None,
        "invocationSource": "on_demand",
        "triggerDetail": None,
        "contextSnapshot": None,
    }


def run_with_token(row: Run, token: str) -> RunWithToken:
    return {**run(row), "token": token}


def recovery(row: Recovery) -> RecoveryShape:
    return {
        "id": row.id,
        "issueId": row.issue_id,
        "runId": row.run_id,
        "status": row.status,
        "needsConfirmation": row.needs_confirmation,
        "owner": principal(row.owner),
        "ownerAgentId": row.owner_agent_id,
        "ownerUserId": row.owner_user_id,
        "resolution": row.resolution or None,
        "createdAt": row.created_at,
        "resolvedAt": row.resolved_at,
    }
