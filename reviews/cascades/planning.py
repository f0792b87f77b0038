"""What a cascade would do. A preview shows this plan, and a cascade makes it again under its locks."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from reviews.cascades.effects import Effect, restored_status
from reviews.cascades.subtree import Node
from reviews.models import CLOSED, Claim, Issue, Run, Status, live_run
from reviews.models.cascades import HoldMember, HoldMode, TreeHold
from reviews.models.journals import JournalStep
from reviews.refusals import Code, Refusal
from reviews.workspaces import hook, occupancy


@dataclass
class Plan:
    mode: str
    root: Issue
    nodes: Sequence[Node]
    # The issues that it acts on, and the others, each with the reason why not.
    issues: list[Node] = field(default_factory=list)
    skipped: list[tuple[Node, str]] = field(default_factory=list)
    # The live runs that it asks to stop.
    runs: list[Run] = field(default_factory=list)
    # Unsaved. A step calls the hook for one workspace, and names the first issue that has it.
    steps: list[JournalStep] = field(default_factory=list)
    members: list[HoldMember] = field(default_factory=list)
    # The earlier holds that it ends.
    ends: set[UUID] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    # Why it cannot start now.
    refusal: Refusal | None = None
    # One for each of `issues`.
    effects: list[Effect] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """The same for two plans only if they do the same to the same issues, with the same warnings."""
        shown = [self.mode, [effect.shown for effect in self.effects], self.warnings]
        return hashlib.sha256(json.dumps(shown).encode()).hexdigest()


def make_plan(root: Issue, mode: str, nodes: Sequence[Node]) -> Plan:
    plan = Plan(mode, root, nodes)
    _PLANNERS[mode](plan)
    try:
        _require_no_overlap(plan)
    except Refusal as refusal:
        plan.refusal = refusal
    return plan


def still_cancelled() -> QuerySet[HoldMember]:
    """Issues that a cascade cancelled, unless somebody has reopened them since."""
    # As a join it is quadratic while PostgreSQL's statistics still say that nothing is cancelled.
    cancelled_at = Issue.objects.filter(id=OuterRef("issue_id")).values("cancelled_at")
    return HoldMember.objects.filter(hold__mode=HoldMode.CANCEL, hold__applied_at=Subquery(cancelled_at))


def _plan_pause(plan: Plan) -> None:
    _select(plan, {node.id for node in plan.nodes if node.status not in CLOSED}, "finished")
    if holders := {node.holder_id for node in plan.issues if node.holder_id}:
        plan.runs = list(Run.objects.filter(live_run(), id__in=holders).select_related("agent").order_by("created_at"))
    live = {run.id for run in plan.runs}
    plan.effects = [Effect(node, node.status, stops_run=node.holder_id in live) for node in plan.issues]


def _plan_resume(plan: Plan) -> None:
    holds = TreeHold.objects.filter(id__in={node.hold_id for node in plan.nodes if node.hold_id}, mode=HoldMode.PAUSE)
    inside = {node.id for node in plan.nodes}
    plan.ends = {hold.id for hold in holds if hold.root_id in inside}
    _select(plan, {node.id for node in plan.nodes if node.hold_id in plan.ends}, "not_paused")
    plan.effects = [Effect(node, node.status) for node in plan.issues]


def _plan_cancel(plan: Plan) -> None:
    _plan_pause(plan)
    worked_in = {node.id: node.workspace for node in plan.issues if node.started and node.workspace}
    if worked_in and not plan.root.company.workspace_hook_url:
        plan.warnings.append("The company has no workspace hook, so the workspaces will be left as they are.")
        worked_in = {}
    plan.members = [
        HoldMember(issue_id=node.id, open_status=node.status, workspace=worked_in.get(node.id, ""))
        for node in plan.issues
    ]
    plan.effects = [
        paused._replace(
            becomes=Status.CANCELLED.value,
            workspace=member.workspace,
            lost_approvals=paused.node.approvals,
            lost_questions=paused.node.questions,
        )
        for paused, member in zip(plan.effects, plan.members, strict=True)
    ]
    _add_steps(plan, plan.members, hook.ROLLBACK, hook.RESTORE)
    if worked_in:
        sharing = Issue.objects.filter(company_id=plan.root.company_id, workspace__in=set(worked_in.values()))
        others = sharing.exclude(workspace="").exclude(id__in=[node.id for node in plan.issues])
        plan.warnings += [
            f"{identifier} is not being cancelled, but shares the workspace {name}, which will be rolled back."
            for identifier, name in others.order_by("number").values_list("identifier", "workspace")[:10]
        ]


def _plan_restore(plan: Plan) -> None:
    cancelled = [node.id for node in plan.nodes if node.status == Status.CANCELLED]
    # Newest first, as any undo.
    members = list(still_cancelled().filter(issue__in=cancelled).order_by("-hold__applied_at", "-issue__number"))
    by_issue = {member.issue_id: member for member in members}
    _select(plan, set(by_issue), "not_cancelled_by_a_cascade")
    for node in plan.issues:
        was, workspace = by_issue[node.id].open_status, by_issue[node.id].workspace
        plan.effects.append(Effect(node, restored_status(was), was, workspace=workspace, lost_approvals=node.approvals))
    plan.ends = {member.hold_id for member in members}
    plan.members = [HoldMember(issue_id=m.issue_id, open_status=m.open_status, workspace=m.workspace) for m in members]
    _add_steps(plan, members, hook.RESTORE, hook.ROLLBACK)
    if plan.steps and not plan.root.company.workspace_hook_url:
        plan.refusal = Refusal(Code.STATUS_MISMATCH, "Set the company's workspace hook: workspaces must be restored.")


_PLANNERS: dict[str, Callable[[Plan], None]] = {
    HoldMode.PAUSE: _plan_pause,
    HoldMode.RESUME: _plan_resume,
    HoldMode.CANCEL: _plan_cancel,
    HoldMode.RESTORE: _plan_restore,
}


def _select(plan: Plan, ids: set[UUID], otherwise: str) -> None:
    plan.issues = [node for node in plan.nodes if node.id in ids]
    plan.skipped = [(node, otherwise) for node in plan.nodes if node.id not in ids]


def _add_steps(plan: Plan, members: Sequence[HoldMember], action: str, undo_action: str) -> None:
    """One for each workspace and cancel: a second rollback would save the first one's result over the work."""
    first: dict[tuple[UUID, str], HoldMember] = {}
    for member in members:
        if member.workspace:
            first.setdefault((member.hold_id, member.workspace), member)
    claims = Claim.objects.filter(issue__in=[member.issue_id for member in first.values()]).order_by("claimed_at")
    last_runs = dict(claims.values_list("issue_id", "run_id"))
    plan.steps = [
        JournalStep(
            action=action,
            undo_action=undo_action,
            target=member.workspace,
            arguments={"issueId": member.issue_id, "runId": last_runs.get(member.issue_id), "snapshotId": cancel_id},
        )
        for (cancel_id, _), member in first.items()
    ]


def _require_no_overlap(plan: Plan) -> None:
    for node in plan.nodes:
        if node.hold_id and node.hold_id not in plan.ends and (plan.mode != HoldMode.RESUME or node.depth == 0):
            hold = TreeHold.objects.select_related("root").get(id=node.hold_id)
            message = f"{node.identifier} is held by the {hold.mode} of {hold.root.identifier}. End that hold first."
            raise Refusal(Code.TREE_HELD, message, holdId=hold.id, rootIssueId=hold.root_id)
    occupancy.require_unreserved(plan.root.company_id, *(step.target for step in plan.steps))
