"""Issues, with their policies and the state of their reviews."""

from datetime import datetime
from typing import Any, Literal, NotRequired, cast
from uuid import UUID

from typing_extensions import TypedDict

from reviews.models import Issue
from reviews.principals import Principal
from reviews.queries.graph import ancestors_of
from reviews.queries.issues import Snapshot
from reviews.queries.stages import policy_of, terms_of
from reviews.queries.waits import wait_in


class PrincipalShape(TypedDict):
    type: Literal["agent", "user"]
    agentId: UUID | None
    userId: UUID | None


class ParticipantShape(PrincipalShape):
    id: UUID


class StageShape(TypedDict):
    id: UUID
    type: str
    approvalsNeeded: int
    standIns: bool
    deadlineSeconds: int | None
    participants: list[ParticipantShape]
    checks: NotRequired[list[str]]
    auto: NotRequired[bool]
    method: NotRequired[str]


class ConditionsShape(TypedDict):
    name: str | None
    labels: list[str]
    paths: list[str]


class RuleShape(ConditionsShape):
    stages: list[StageShape]


class MatchShape(ConditionsShape):
    label: str | None
    path: str | None


class AddedStageShape(StageShape):
    index: int
    rule: MatchShape


class PolicyShape(TypedDict):
    mode: str
    commentRequired: bool
    maxReviewRounds: int | None
    stages: list[StageShape]


class ReviewRequestShape(TypedDict):
    instructions: str


class StateShape(TypedDict):
    status: str
    openingId: UUID | None
    openedAt: datetime | None
    deadlineAt: datetime | None
    escalated: bool
    currentStageId: UUID | None
    currentStageIndex: int | None
    currentStageType: str | None
    currentParticipant: PrincipalShape | None
    returnAssignee: PrincipalShape | None
    reviewRequest: ReviewRequestShape | None
    completedStageIds: list[UUID]
    addedStages: list[AddedStageShape]
    standingDecisionIds: list[UUID]
    lastDecisionId: UUID | None
    lastDecisionOutcome: str | None
    changesRequestedCount: int
    monitor: None


class FlagShape(TypedDict):
    userId: UUID
    cause: str
    flaggedAt: datetime | None


class WaitShape(TypedDict):
    reason: str
    summary: str
    detail: str | None
    since: datetime
    agentId: UUID | None
    userId: UUID | None


class IssueSummary(TypedDict):
    id: UUID
    identifier: str
    title: str
    status: str
    priority: str
    assigneeAgentId: UUID | None
    assigneeUserId: UUID | None


class IssueShape(IssueSummary):
    companyId: UUID
    issueNumber: int
    externalId: str | None
    importedAt: datetime | None
    closedByImport: bool
    description: str | None
    parentId: UUID | None
    revision: str | None
    workspace: str | None
    checkoutRunId: UUID | None
    executionRunId: UUID | None
    executionLockedAt: datetime | None
    lockEpoch: int
    attempts: int
    treeHoldId: UUID | None
    executionPolicy: PolicyShape | None
    executionState: StateShape | None
    authorIds: list[UUID]
    flag: FlagShape | None
    waitingFor: WaitShape | None
    createdByAgentId: UUID | None
    createdByUserId: UUID | None
    responsibleUserId: UUID | None
    startedAt: datetime | None
    completedAt: datetime | None
    cancelledAt: datetime | None
    createdAt: datetime
    updatedAt: datetime
    projectId: None
    goalId: None
    labels: list[str]
    labelIds: list[UUID]


def principal(who: Principal | None) -> PrincipalShape | None:
    return cast(PrincipalShape, who.as_json()) if who else None


def policy(stored: dict[str, Any] | None) -> PolicyShape | None:
    return cast(PolicyShape, stored) if stored and stored["stages"] else None


def summary(row: Issue) -> IssueSummary:
    return {
        "id": row.id,
        "identifier": row.identifier,
        "title": row.title,
        "status": row.status,
        "priority": row.priority,
        "assigneeAgentId": row.assignee_agent_id,
        "assigneeUserId": row.assignee_user_id,
    }


def flag(row: Issue) -> FlagShape | None:
    if not row.flagged_user_id:
        return None
    return {"userId": row.flagged_user_id, "cause": row.flag_reason, "flaggedAt": row.flagged_at}


def waiting_for(snapshot: Snapshot) -> WaitShape | None:
    if not (wait := wait_in(snapshot)):
        return None
    return {
        "reason": wait.reason,
        "summary": wait.summary,
        "detail": wait.detail or None,
        "since": wait.since,
        "agentId": wait.agent_id,
        "userId": wait.user_id,
    }


def ancestors(row: Issue) -> list[IssueSummary]:
    return [summary(above) for above in ancestors_of(row.company_id, row.parent_id)] if row.parent_id else []


def issue(snapshot: Snapshot) -> IssueShape:
    row, holder = snapshot.issue, snapshot.holder
    return {
        **summary(row),
        "companyId": row.company_id,
        "issueNumber": row.number,
        "externalId": row.external_id or None,
        "importedAt": row.imported_at,
        "closedByImport": row.closed_by_import,
        "description": row.description or None,
        "parentId": row.parent_id,
        "revision": row.revision or None,
        "workspace": row.workspace or None,
        "checkoutRunId": holder.id if holder else None,
        "executionRunId": holder.id if holder else None,
        "executionLockedAt": snapshot.lock.locked_at if holder else None,
        "lockEpoch": snapshot.lock.epoch,
        "attempts": row.attempts,
        "treeHoldId": row.hold_id,
        "executionPolicy": policy(policy_of(row, snapshot.stages).as_json()),
        "executionState": state(snapshot),
        "authorIds": row.author_ids,
        "flag": flag(row),
        "waitingFor": waiting_for(snapshot),
        "createdByAgentId": row.creator_agent_id,
        "createdByUserId": row.creator_user_id,
        "responsibleUserId": row.responsible_user_id,
        "startedAt": row.started_at,
        "completedAt": row.completed_at,
        "cancelledAt": row.cancelled_at,
        "createdAt": row.created_at,
        "updatedAt": row.updated_at,
        "projectId": None,
        "goalId": None,
        "labels": row.labels,
        "labelIds": [],
    }


def state(snapshot: Snapshot) -> StateShape | None:
    row, frozen = snapshot.issue, snapshot.stages.frozen
    if not row.review_status:
        return None
    stage = next((stage for stage in frozen if stage.id == row.stage_id), None)
    return {
        "status": row.review_status,
        "openingId": row.opening_id,
        "openedAt": row.opened_at,
        "deadlineAt": row.deadline_at,
        "escalated": row.escalated,
        "currentStageId": stage.public_id if stage else None,
        "currentStageIndex": frozen.index(stage) if stage else None,
        "currentStageType": stage.type if stage else None,
        "currentParticipant": principal(row.pinned),
        "returnAssignee": principal(row.submitter),
        "reviewRequest": {"instructions": row.review_instructions} if row.review_instructions else None,
        "completedStageIds": [stage.public_id for stage in frozen if stage.id in row.passed_stage_ids],
        "addedStages": [
            cast(AddedStageShape, terms_of(each).as_json() | {"index": index, "rule": each.rule})
            for index, each in enumerate(frozen)
            if each.rule
        ],
        "standingDecisionIds": row.standing_vote_ids,
        "lastDecisionId": row.last_decision_id,
        "lastDecisionOutcome": row.last_decision_outcome or None,
        "changesRequestedCount": row.rounds,
        "monitor": None,
    }
