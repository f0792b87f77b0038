"""Tree holds and their previews."""

from datetime import datetime
from uuid import UUID

from typing_extensions import TypedDict

from reviews import limits
from reviews.cascades.effects import Effect
from reviews.cascades.planning import Plan
from reviews.cascades.subtree import Node
from reviews.models.cascades import TreeHold
from reviews.models.journals import JournalStep


class StepShape(TypedDict):
    action: str
    workspace: str
    issueId: UUID
    status: str
    absent: bool
    error: str | None
    undoError: str | None


class UndoFailureShape(TypedDict):
    action: str
    workspace: str
    issueId: UUID
    error: str


class HoldShape(TypedDict):
    id: UUID
    companyId: UUID
    rootIssueId: UUID
    mode: str
    status: str
    reason: str | None
    graceSeconds: int
    steps: list[StepShape]
    error: str | None
    undoFailures: list[UndoFailureShape]
    createdByUserId: UUID
    createdAt: datetime
    appliedAt: datetime | None
    releasedAt: datetime | None


class TreeIssueShape(TypedDict):
    id: UUID
    identifier: str
    title: str
    status: str
    parentId: UUID | None
    depth: int
    workspace: str | None
    skipReason: str | None


class AffectedIssueShape(TreeIssueShape):
    becomes: str
    lostApprovals: int
    lostQuestions: int


class TreeRunShape(TypedDict):
    id: UUID
    agentId: UUID
    issueId: UUID
    status: str


class TotalsShape(TypedDict):
    totalIssues: int
    affectedIssues: int
    skippedIssues: int
    activeRuns: int
    workspaces: int


class RefusalShape(TypedDict):
    code: str
    error: str


class PreviewShape(TypedDict):
    rootIssueId: UUID
    mode: str
    fingerprint: str
    totals: TotalsShape
    issues: list[AffectedIssueShape]
    skippedIssues: list[TreeIssueShape]
    activeRuns: list[TreeRunShape]
    workspaces: list[str]
    warnings: list[str]
    refusal: RefusalShape | None


class StartedShape(TypedDict):
    hold: HoldShape
    preview: PreviewShape


class TreeStateShape(TypedDict):
    activeHold: HoldShape | None
    activePauseHold: HoldShape | None


def hold(row: TreeHold) -> HoldShape:
    return {
        "id": row.id,
        "companyId": row.company_id,
        "rootIssueId": row.root_id,
        "mode": row.mode,
        "status": row.status,
        "reason": row.reason or None,
        "graceSeconds": row.grace_seconds,
        "steps": [_step(step) for step in row.journal.steps.all()],
        "error": row.journal.error or None,
        "undoFailures": [_undo_failure(step) for step in row.undo_failures],
        "createdByUserId": row.creator_id,
        "createdAt": row.created_at,
        "appliedAt": row.applied_at,
        "releasedAt": row.released_at,
    }


def _step(step: JournalStep) -> StepShape:
    return {
        "action": step.action,
        "workspace": step.target,
        "issueId": step.arguments["issueId"],
        "status": step.state,
        "absent": step.absent,
        "error": step.error or None,
        "undoError": step.undo_error or None,
    }


def _undo_failure(step: JournalStep) -> UndoFailureShape:
    return {
        "action": step.undo_action,
        "workspace": step.target,
        "issueId": step.arguments["issueId"],
        "error": step.undo_error,
    }


def preview(plan: Plan) -> PreviewShape:
    held = {node.holder_id: node.id for node in plan.issues}
    return {
        "rootIssueId": plan.root.id,
        "mode": plan.mode,
        "fingerprint": plan.fingerprint,
        "totals": {
            "totalIssues": len(plan.nodes),
            "affectedIssues": len(plan.issues),
            "skippedIssues": len(plan.skipped),
            "activeRuns": len(plan.runs),
            "workspaces": len(plan.steps),
        },
        "issues": [_affected(effect) for effect in plan.effects[: limits.PAGE]],
        "skippedIssues": [_issue(node, reason) for node, reason in plan.skipped[: limits.PAGE]],
        "activeRuns": [
            {"id": run.id, "agentId": run.agent_id, "issueId": held[run.id], "status": run.status}
            for run in plan.runs[: limits.PAGE]
        ],
        "workspaces": [step.target for step in plan.steps[: limits.PAGE]],
        "warnings": plan.warnings,
        "refusal": {"code": plan.refusal.code, "error": plan.refusal.message} if plan.refusal else None,
    }


def _affected(effect: Effect) -> AffectedIssueShape:
    return {
        **_issue(effect.node, None),
        "becomes": effect.becomes,
        "lostApprovals": effect.lost_approvals,
        "lostQuestions": effect.lost_questions,
    }


def _issue(node: Node, skip_reason: str | None) -> TreeIssueShape:
    return {
        "id": node.id,
        "identifier": node.identifier,
        "title": node.title,
        "status": node.status,
        "parentId": node.parent_id,
        "depth": node.depth,
        "workspace": node.workspace or None,
        "skipReason": skip_reason,
    }
