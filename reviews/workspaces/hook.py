"""Calls to the company's workspace hook."""

from http import HTTPStatus

from django.conf import settings

from reviews.core import outbound
from reviews.models.journals import Journal, JournalStep
from reviews.workspaces.journaling import Failure

ROLLBACK, RESTORE, DELETE = "rollback", "restore", "delete"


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
