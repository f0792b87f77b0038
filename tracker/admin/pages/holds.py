"""Tree holds: a preview before a cascade starts, its progress, and the report if it fails."""

from collections import Counter
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, QueryDict
from django.template.defaultfilters import pluralize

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
from tracker.admin.paging import paged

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
    # What its issues are once it has been applied.
    result: str
    preamble = "desk/hold_preview.html"
    from_address = ("fingerprint", "affected")

    # Of the preview that the page showed.
    fingerprint = forms.CharField(max_length=limits.NAME_LENGTH, required=False, widget=forms.HiddenInput)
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
        """Also notes in the form what is shown. All pages of a long preview keep the fingerprint of the first."""
        plan = cascades.preview(self.actor, self.subject, self.mode)
        query = QueryDict(mutable=True)
        query["affected"] = self.initial.get("affected", "")
        query["fingerprint"] = self.initial.setdefault("fingerprint", plan.fingerprint)
        if self.is_bound and not self.errors:
            query["fingerprint"] = plan.fingerprint
            self.show_again_with(fingerprint=plan.fingerprint)
        return {
            "plan": plan,
            "effects": paged(plan.effects, SHOWN, "affected", query),
            "lost_approvals": sum(effect.lost_approvals for effect in plan.effects),
            "skipped": dict(Counter(cells.words(why).lower() for _, why in plan.skipped)),
        }

    def perform(self) -> Done:
        options = {name: value for name, value in self.cleaned_data.items() if name != "seen"}
        hold, plan = cascades.start_cascade(self.actor, self.subject, self.mode, **options)
        count, url = len(plan.issues), cells.url_of(hold)
        if not count:
            return Done(f"There was nothing to {self.mode}.", url, is_warning=True)
        if hold.status in UNDER_WAY:
            return Done(f"The {self.mode} has started.", url)
        return Done(f"{count} issue{pluralize(count, ' is,s are')} {self.result}.", url)


class PauseTree(StartCascade):
    mode, label, result = HoldMode.PAUSE, "Pause subtree", "paused"
    explanation = "Its runs are stopped, and nothing in it can be claimed or changed until it is resumed."

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return not issue.hold_id and (issue.status not in CLOSED or issue.children.exists())


class CancelTree(PauseTree):
    mode, label, result, tone = HoldMode.CANCEL, "Cancel subtree", "cancelled", "danger"
    explanation = (
        "All or nothing: workspaces are rolled back and issues cancelled. If a step fails, the rest is undone."
    )


class ResumeTree(StartCascade):
    mode, label, result = HoldMode.RESUME, "Resume subtree", "resumed"
    explanation = "Its issues can be claimed and changed again."

    @classmethod
    def applies(cls, issue: Issue) -> bool:
        return bool(issue.hold and issue.hold.mode == HoldMode.PAUSE and issue.hold.root_id == issue.id)


class RestoreTree(StartCascade):
    mode, label, result = HoldMode.RESTORE, "Restore subtree", "restored"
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
        is_cut = len(steps) > SHOWN and "steps" not in request.GET
        listed = table_of("Steps", columns, steps[:SHOWN], "?steps") if is_cut else table_of("Steps", columns, steps)
        tables = [listed, self.table(request, Issue, "Held now", Q(hold=row))]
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
