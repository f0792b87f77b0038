"""Tree holds: a preview before a cascade starts, its progress, and the report if it fails."""

from collections import Counter
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from reviews import limits
from reviews.actions import cascades
from reviews.actors import Actor
from reviews.cascades.planning import still_cancelled
from reviews.core import authority
from reviews.models import CLOSED, Issue, Status
from reviews.models.cascades import HoldMode, TreeHold
from reviews.models.journals import UNDER_WAY, JournalState, StepState
from reviews.queries.cascades import visible_holds
from tracker.admin import cells, listing
from tracker.admin.base import Button, DeskAdmin, button, table_of
from tracker.admin.forms import ActionForm, Done, Prose

SHOWN = 100
STATUSES = {
    TreeHold.RELEASED: ("Released", Q(released_at__isnull=False)),
    **{
        state.value: (cells.words(state), Q(released_at=None, journal__state=state))
        for state in JournalState
        if state != JournalState.DISMISSED
    },
}


class StartCascade(ActionForm[Issue]):
    mode: HoldMode
    preamble = "desk/hold_preview.html"

    reason = Prose(rows=2)
    grace_seconds = forms.IntegerField(
        min_value=0,
        max_value=limits.GRACE_SECONDS,
        required=False,
        label="Grace, in seconds",
        help_text=f"For runs to stop in. If empty, {cascades.DEFAULT_GRACE_SECONDS} where a workspace is rolled back.",
    )

    @classmethod
    def authorize(cls, actor: Actor, issue: Issue) -> None:
        authority.require_person(actor, issue.company_id, f"{cls.mode} a subtree")

    def prepare(self) -> None:
        if self.mode in (HoldMode.RESUME, HoldMode.RESTORE):
            del self.fields["grace_seconds"]

    def preview(self) -> dict[str, Any]:
        plan = cascades.preview(self.actor, self.subject, self.mode)
        skipped = Counter(cells.words(why).lower() for _, why in plan.skipped)
        return {"plan": plan, "issues": plan.issues[:SHOWN], "skipped": dict(skipped)}

    def perform(self) -> Done:
        reason, grace = self.cleaned_data["reason"], self.cleaned_data.get("grace_seconds")
        hold, _ = cascades.start_cascade(self.actor, self.subject, self.mode, reason=reason, grace_seconds=grace)
        return Done(f"The {self.mode} has started.", cells.url_of(hold))


class PauseTree(StartCascade):
    mode, label = HoldMode.PAUSE, "Pause subtree"
    explanation = "Its runs are stopped, and nothing in it can be claimed or changed until it is resumed."

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return not issue.hold_id and (issue.status not in CLOSED or issue.children.exists())


class CancelTree(PauseTree):
    mode, label, tone = HoldMode.CANCEL, "Cancel subtree", "danger"
    explanation = (
        "All or nothing: workspaces are rolled back and issues cancelled. If a step fails, the rest is undone."
    )


class ResumeTree(StartCascade):
    mode, label = HoldMode.RESUME, "Resume subtree"
    explanation = "Its issues can be claimed and changed again."

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return bool(issue.hold and issue.hold.mode == HoldMode.PAUSE and issue.hold.root_id == issue.id)


class RestoreTree(StartCascade):
    mode, label = HoldMode.RESTORE, "Restore subtree"
    explanation = "What a cascade cancelled comes back, with its workspaces. No review is skipped."

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return issue.status == Status.CANCELLED and not issue.hold_id and still_cancelled().filter(issue=issue).exists()


CASCADES: dict[str, type[ActionForm[Issue]]] = {
    form.mode.value: form for form in (PauseTree, ResumeTree, CancelTree, RestoreTree)
}


class RetryUndo(ActionForm[TreeHold]):
    label = "Retry the undo"
    explanation = "The undos that failed are tried again. If all succeed, the hold is lifted."

    @classmethod
    def applies(cls, hold: TreeHold) -> bool:
        return hold.status == JournalState.UNDO_FAILED

    @classmethod
    def authorize(cls, actor: Actor, hold: TreeHold) -> None:
        authority.require_person(actor, hold.company_id, "retry or release a hold")

    def perform(self) -> Done:
        cascades.retry_undo(self.actor, self.subject)
        return Done("The undo is being tried again.")


class Dismiss(RetryUndo):
    label = "Dismiss the failures"
    explanation = "The issues are freed, and their workspaces stay as they are. Put those right by hand first."
    tone = "danger"

    reason = Prose(rows=2)

    def perform(self) -> Done:
        cascades.release_hold(self.actor, self.subject, reason=self.cleaned_data["reason"])
        return Done("The hold is lifted.")


class Release(Dismiss):
    label = "End the pause"
    explanation = ResumeTree.explanation
    tone = "primary"

    @classmethod
    def applies(cls, hold: TreeHold) -> bool:
        return hold.mode == HoldMode.PAUSE and hold.status == JournalState.APPLIED


class HoldAdmin(DeskAdmin[TreeHold]):
    is_large = True
    about = "Pausing, cancelling or restoring a subtree is all or nothing. Start one on its top issue's page."
    ordering = ("-created_at", "id")
    search_fields = ("root__identifier__iexact", "reason")
    search_help_text = "Issue identifier, or reason"
    filters = (listing.by_choice("mode", HoldMode.choices), listing.pick("status", lambda actor: STATUSES))
    columns = {
        "Hold": lambda hold: cells.link(hold),
        "Status": lambda hold: cells.pill(hold.status),
        "Top issue": lambda hold: cells.link(hold.root),
        "By": lambda hold: cells.who(None, hold.creator),
        "Started": lambda hold: cells.when(hold.created_at),
    }
    facts = {"Reason": lambda hold: hold.reason, "Released": lambda hold: cells.when(hold.released_at)}
    action_forms = {"retry": RetryUndo, "dismiss": Dismiss, "release": Release}
    page_template = "desk/hold.html"

    def visible(self, actor: Actor) -> QuerySet[TreeHold]:
        return visible_holds(actor).prefetch_related(None).defer("root__description", "root__review_instructions")

    def buttons(self, actor: Actor, row: TreeHold) -> list[Button]:
        can_restore = row.mode == HoldMode.CANCEL and row.status == JournalState.APPLIED
        restore = [button(actor, RestoreTree, row.root, HoldMode.RESTORE)] if can_restore else []
        return [*super().buttons(actor, row), *restore]

    def sections(self, request: HttpRequest, row: TreeHold) -> dict[str, Any]:
        steps = list(row.journal.steps.all())
        columns: dict[str, Any] = {
            "Workspace": lambda step: cells.mono(step.target),
            "Step": lambda step: cells.words(step.action),
            "State": lambda step: cells.pill(step.state),
            "Error": lambda step: step.error,
        }
        tables = [table_of("Steps", columns, steps[:SHOWN]), self.table(request, Issue, "Held now", Q(hold=row))]
        is_unwinding = row.status == JournalState.UNWINDING
        tried = [step for step in steps if step.state != StepState.PENDING]
        finished = (StepState.UNDONE, StepState.UNDO_FAILED) if is_unwinding else (StepState.DONE,)
        return {
            "tables": [table for table in tables if table.rows],
            "is_changing": row.status in UNDER_WAY,
            "finished": sum(step.state in finished for step in steps),
            "total": len(tried if is_unwinding else steps),
            "undo_failures": [step for step in steps if step.state == StepState.UNDO_FAILED],
        }
