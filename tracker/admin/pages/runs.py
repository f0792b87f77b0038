"""Runs, and the recoveries of lost ones."""

import json
from typing import Any

from django import forms
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html

from reviews import limits
from reviews.actions.recoveries import confirm_recovery, confirm_run_gone
from reviews.actions.runs import UNENDED, cancel_run
from reviews.actions.yielding import retry_cleanup
from reviews.actors import Actor
from reviews.core import authority
from reviews.models import Claim, Issue, ProcessState, Recovery, Run, RunStatus
from reviews.models.cascades import TreeHold
from reviews.queries import logs
from reviews.queries.lookups import visible_runs
from reviews.queries.run_endings import cancellation_of
from tracker.admin import cells, listing
from tracker.admin.base import DeskAdmin
from tracker.admin.forms import ActionForm, Done
from tracker.admin.pages.costs import usage_in_words

LOG_SHOWN = 50_000
CHECK_FIRST = "Baton has had no word from this run's process. Check that it has really stopped before you confirm."
# By the `reason` that stopped a run.
CAUSES = {
    "agent_paused": "paused its agent",
    "agent_retired": "retired its agent",
    "key_revoked": "revoked the key that opened it",
    "subtree_pause": "paused the subtree that it worked in",
    "subtree_cancel": "cancelled the subtree that it worked in",
}


def process_of(run: Run) -> str:
    return f"pid {run.process_pid} on {run.process_host}" if run.process_pid else run.process_host


def why_stopped(run: Run) -> str:
    """Empty for a run that is at work, or that ended by itself."""
    if run.status_at(run.now) == RunStatus.TIMED_OUT:
        return "It timed out: no heartbeat came before its lease ended."
    if not (run.cancel_request_id or run.status == RunStatus.CANCELLED) or not (event := cancellation_of(run)):
        return ""
    if event.run_id == run.id or event.actor_agent_id == run.agent_id:
        told = run.result.get("reason") if isinstance(run.result, dict) else None
        return f"Its own process cancelled it. {told if isinstance(told, str) else 'It gave no reason.'}"
    who = cells.who(event.actor_agent, event.actor_user) or "Baton"
    if not (cause := CAUSES.get(event.details.get("reason"))):
        return format_html("{} {}.", who, "cancelled it" if event.action == "run.cancelled" else "asked it to stop")
    if hold_id := event.details.get("holdId"):
        cause = cells.link(TreeHold(id=hold_id), cause)
    return format_html("It was told to stop when {} {}.", who, cause)


class CancelRun(ActionForm[Run]):
    label = "Cancel run"
    explanation = "The run can then change nothing, and its locks are free."
    tone = "danger"

    grace_seconds = forms.IntegerField(
        min_value=0,
        max_value=limits.GRACE_SECONDS,
        initial=0,
        required=False,
        label="Grace, in seconds",
        help_text="Time for its process to stop cleanly. With none, the run ends now and what it held gets a recovery.",
    )

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.status in UNENDED

    @classmethod
    def authorize(cls, actor: Actor, run: Run) -> None:
        authority.require_person(actor, run.company_id, "cancel a run")

    def perform(self) -> Done:
        run = cancel_run(self.actor, self.subject, grace_seconds=self.cleaned_data["grace_seconds"] or 0)
        if run.status == RunStatus.RUNNING:
            return Done(f"Run {run} has been asked to stop.")
        return Done(f"Run {run} has ended: {cells.words(run.status).lower()}.")


class ConfirmRunGone(ActionForm[Run]):
    label = "Confirm the process is gone"
    explanation = CHECK_FIRST

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.process_state == ProcessState.UNCERTAIN

    @classmethod
    def authorize(cls, actor: Actor, run: Run) -> None:
        authority.require_admin(actor, run.company_id, "confirm that a process is gone")

    def perform(self) -> Done:
        return Done(f"The process of run {confirm_run_gone(self.actor, self.subject)} is confirmed gone.")


class RetryCleanup(ActionForm[Run]):
    label = "Retry the cleanup"
    explanation = "The workspace hook is asked again to delete this run's workspace."
    tone = "danger"

    @classmethod
    def applies(cls, run: Run) -> bool:
        return run.cleanup_state in (Run.CleanupState.FAILED, Run.CleanupState.SKIPPED)

    @classmethod
    def authorize(cls, actor: Actor, run: Run) -> None:
        authority.require_person(actor, run.company_id, "retry a cleanup")

    def perform(self) -> Done:
        retry_cleanup(self.actor, self.subject)
        return Done("The cleanup is queued again.")


class ConfirmRecovery(ActionForm[Recovery]):
    label = "Confirm the process is gone"

    @classmethod
    def applies(cls, recovery: Recovery) -> bool:
        return recovery.status == Recovery.Status.OPEN

    @classmethod
    def authorize(cls, actor: Actor, recovery: Recovery) -> None:
        authority.require_confirmer(actor, recovery)

    def prepare(self) -> None:
        process = process_of(self.subject.run)
        self.explanation = f"{CHECK_FIRST} It was {process}." if process else CHECK_FIRST

    def perform(self) -> Done:
        confirm_recovery(self.actor, self.subject)
        return Done(f"The recovery is resolved, and {self.subject.issue.identifier} can be taken up again.")


class RunAdmin(DeskAdmin[Run]):
    is_large = True
    about = "A run is one process acting as an agent. It is live until it ends or its lease lapses."
    ordering = ("-created_at", "id")
    search_fields = ("agent__name",)
    search_help_text = "Agent"
    related = ("agent",)
    filters = (
        listing.by_choice("status", RunStatus.choices),
        listing.by_choice("cleanup_state", Run.CleanupState.choices, "cleanup"),
    )
    columns = {
        "Run": lambda run: cells.link(run, cells.mono(run)),
        "Agent": lambda run: cells.who(run.agent),
        "Issue": lambda run: (name := vars(run)["last_issue"]) and cells.link(Issue(identifier=name), name),
        "Status": lambda run: cells.pill(run.status_at(run.now)),
        "Process": lambda run: cells.pill(run.process_state),
        "Started": lambda run: cells.when(run.created_at),
        "Ended": lambda run: cells.when(run.finished_at),
    }
    facts = {
        "Lease ends": lambda run: run.is_live(run.now) and cells.when(run.lease_expires_at),
        "Asked to stop": lambda run: cells.when(run.cancel_requested_at),
        "Outage": lambda run: run.outage and "It could not work, and spent no attempt",
        "Usage": lambda run: usage_in_words(run.usage),
        "Where": process_of,
        "Workspace": lambda run: cells.mono(run.workspace),
        "Cleanup": lambda run: run.cleanup == Run.Cleanup.DELETE and cells.words(run.cleanup_state),
        "Id": lambda run: cells.mono(run.id),
    }
    action_forms = {"cancel": CancelRun, "confirm": ConfirmRunGone, "cleanup": RetryCleanup}
    page_template = "desk/run.html"

    def get_urls(self) -> list[URLPattern]:
        return [path("<reference>/log/", self.admin_site.admin_view(self.log_view)), *super().get_urls()]

    def log_view(self, request: HttpRequest, reference: str) -> HttpResponse:
        text = logs.as_plain_text(logs.read_log(self.find(request, reference).id).content)
        return HttpResponse(text, "text/plain; charset=utf-8")

    def visible(self, actor: Actor) -> QuerySet[Run]:
        claimed = Claim.objects.filter(run=OuterRef("pk")).order_by("-claimed_at").values("issue__identifier")
        return visible_runs(actor).defer("result").annotate(last_issue=Subquery(claimed[:1]))

    def title_of(self, row: Run) -> str:
        return f"Run {row} of {row.agent}"

    def sections(self, request: HttpRequest, row: Run) -> dict[str, Any]:
        tables = [
            self.table(request, Issue, "Holds", Q(lock__run=row)),
            self.table(request, Issue, "Worked on", Q(claims__run=row) & ~Q(lock__run=row)),
            self.table(request, Recovery, "Recoveries", Q(run=row)),
        ]
        result = {} if row.result is None else {"Result": json.dumps(row.result, indent=2, ensure_ascii=False)}
        log = logs.end_of_log(row.id, LOG_SHOWN)
        return {
            "tables": [table for table in tables if table.rows],
            "why_stopped": why_stopped(row),
            "listings": result,
            "log": logs.as_plain_text(log.content),
            "log_is_cut": log.next_offset > LOG_SHOWN,
            "is_changing": row.is_live(row.now),
        }


class RecoveryAdmin(DeskAdmin[Recovery]):
    is_large = True
    about = "A run that vanished while it held an issue may have left a process at work."
    ordering = ("-created_at", "id")
    search_fields = ("issue__identifier__iexact", "run__agent__name")
    search_help_text = "Issue identifier or agent"
    related = ("issue", "run__agent", "owner_agent", "owner_user")
    filters = (listing.by_choice("status", Recovery.Status.choices),)
    columns = {
        "Recovery": lambda recovery: cells.link(recovery, f"Run {recovery.run} of {recovery.run.agent}"),
        "Issue": lambda recovery: cells.link(recovery.issue),
        "Status": lambda recovery: cells.pill(recovery.status),
        "Owner": lambda recovery: cells.who(recovery.owner_agent, recovery.owner_user),
        "Opened": lambda recovery: cells.when(recovery.created_at),
    }
    facts = {
        "Lost run": lambda recovery: cells.link(recovery.run, cells.mono(recovery.run)),
        "Its process": lambda recovery: process_of(recovery.run),
        "Holds the issue back": lambda recovery: "Until it is confirmed" if recovery.needs_confirmation else "No",
        "Resolution": lambda recovery: cells.words(recovery.resolution),
    }
    action_forms = {"confirm": ConfirmRecovery}

    def visible(self, actor: Actor) -> QuerySet[Recovery]:
        return super().visible(actor).defer("issue__description", "issue__review_instructions", "run__result")
