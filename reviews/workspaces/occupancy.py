"""Who may be at work in a workspace, and keeping newcomers out while it is changed."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from reviews import db
from reviews.models import CheckoutLock, Issue, ProcessState, Recovery, Run, RunStatus
from reviews.models.journals import UNDER_WAY, JournalState, JournalStep, StepState
from reviews.refusals import Code, Refusal
from reviews.workspaces.hook import DELETE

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
