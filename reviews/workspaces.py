"""Workspaces: who may be at work in one, keeping newcomers out while it is changed, and the calls that change it."""

from collections.abc import Collection
from http import HTTPStatus
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet

from reviews import db, outbound
from reviews.compensation import Failure
from reviews.models import CheckoutLock, Issue, ProcessState, Recovery, Run, RunStatus
from reviews.models.journals import UNDER_WAY, Journal, JournalState, JournalStep, StepState
from reviews.refusals import Code, Refusal

ROLLBACK, RESTORE, DELETE = "rollback", "restore", "delete"

# A run whose process is not known to be gone.
MAY_BE_AT_WORK = Q(status=RunStatus.RUNNING) | Q(process_state=ProcessState.UNCERTAIN)


def lock(company_id: UUID) -> None:
    """Taken before any issue or run, by whatever starts to use a workspace or decides that nobody does."""
    db.lock_names(f"workspaces:{company_id}")


def lock_users(company_id: UUID, names: Collection[str]) -> QuerySet[Run]:
    """The runs that name these workspaces, or hold or lost an issue that does. None can join until the commit.

    A checkout takes no company-wide lock, so it is kept out by its issue's row.
    """
    lock(company_id)
    issues = Issue.objects.filter(company_id=company_id, workspace__in=names).exclude(workspace="")
    ids = list(issues.select_for_update(no_key=True).order_by("id").values_list("id", flat=True))
    naming = Run.objects.filter(company_id=company_id, workspace__in=names).exclude(workspace="").values("id")
    holding = CheckoutLock.objects.filter(issue__in=ids, run__isnull=False).values("run_id")
    lost = Recovery.objects.filter(issue__in=ids).values("run_id")
    return Run.objects.filter(id__in=naming.union(holding, lost))


def reservations(company_id: UUID, names: Collection[str]) -> QuerySet[JournalStep]:
    """The steps of unfinished cascades and deletes that are about these workspaces."""
    unfinished = Q(journal__state__in=UNDER_WAY) | Q(
        journal__state=JournalState.UNDO_FAILED, state=StepState.UNDO_FAILED
    )
    return JournalStep.objects.filter(unfinished, journal__company_id=company_id, target__in=names)


def require_unreserved(company_id: UUID, *names: str) -> None:
    if not any(names) or not (step := reservations(company_id, names).first()):
        return
    if step.action == DELETE:
        message = f"The workspace {step.target} is being deleted. Try again in a moment."
        raise Refusal(Code.CLEANUP_DISPATCHED, message, workspace=step.target)
    message = f"A cascade is at work on the workspace {step.target}. Wait until its hold is lifted."
    raise Refusal(Code.TREE_HELD, message, workspace=step.target, holdId=step.journal.hold.id)


def enter(company_id: UUID, name: str | None) -> None:
    """A run is about to name this workspace."""
    if name:
        lock(company_id)
        require_unreserved(company_id, name)


class HookOperation:
    """The part of an `Operation` whose steps are calls to the company's workspace hook."""

    def call_seconds(self) -> float:
        return float(settings.BATON_WORKSPACE_HOOK_TIMEOUT_SECONDS)

    def call(self, journal: Journal, step: JournalStep, undoing: bool) -> bool:
        company, action = journal.company, step.undo_action if undoing else step.action
        failed = f"The {action} of workspace {step.target} failed."
        if not company.workspace_hook_url:
            raise Failure(f"{failed} The company no longer has a workspace hook.")
        # It grows from call to call for a snapshot, so the hook can refuse a try that arrives after its own undo.
        sequence = 2 * journal.id + undoing
        try:
            status = outbound.post_signed(
                company.workspace_hook_url,
                company.workspace_hook_secret,
                f"workspace_{company.id.hex}_{sequence}_{step.position}",
                {"action": action, "workspace": step.target, **step.arguments, "sequence": sequence},
                self.call_seconds(),
            )
        except outbound.OutboundError as error:
            raise Failure(f"{failed} {error}", final=False) from None
        # A wrong address answers 404 too, and must not pass for a rollback.
        if status == HTTPStatus.GONE or (status == HTTPStatus.NOT_FOUND and (undoing or action != ROLLBACK)):
            return False
        if not HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
            raise Failure(f"{failed} The hook answered {status}.", final=status < HTTPStatus.INTERNAL_SERVER_ERROR)
        return True
