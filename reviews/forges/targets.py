"""Whether a pull request is open, and for which branch. The same commit for another branch is another change."""

from datetime import datetime

from reviews import db
from reviews.actors import SYSTEM
from reviews.issues.transaction import writing
from reviews.models import Upset
from reviews.models.forges import ForgeThread
from reviews.stages import transitions


def take_state(thread: ForgeThread, state: str, target: str, at: datetime | None) -> None:
    """Note what the forge said of a locked thread as of `at`, unless it has since said otherwise."""
    if at:
        at = min(at, db.now()).replace(microsecond=0)  # one forge may give the same moment to two precisions
        if thread.described_at and at < thread.described_at:
            return
        thread.described_at = at
    if state and thread.state != ForgeThread.State.MERGED:
        thread.state = state
    known, thread.target = thread.target, target or thread.target
    thread.save(update_fields=["state", "target", "described_at"])
    if known not in ("", thread.target):
        _retarget(thread)


def take_retarget(thread: ForgeThread, at: datetime) -> None:
    """The forge says that the target changed at `at`, which a comparison misses if Baton never knew the other one."""
    if not thread.retargeted_at or thread.retargeted_at < at:
        _retarget(thread)


def _retarget(thread: ForgeThread) -> None:
    thread.retargeted_at = db.now()
    thread.save(update_fields=["retargeted_at"])
    if thread.issue:
        with writing(SYSTEM, thread.issue, despite_tree_hold=True) as write:
            write.record("issue.retargeted", linkId=thread.id, url=thread.url, target=thread.target)
            transitions.void_approvals(write, Upset.RETARGETED)
        thread.issue = write.issue
