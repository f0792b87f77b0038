"""Every event that Baton records, for those who choose among them."""

from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase


def _named(subject: str, endings: str) -> tuple[str, ...]:
    return tuple(f"{subject}.{ending}" for ending in endings.split())


BY_TOPIC = {
    "Issues": _named(
        "issue",
        "created updated comment_added document_updated blockers_changed policy_changed completed cancelled reopened"
        " wake_requested linked unlinked retargeted revision_expanded",
    ),
    "Waits": _named("issue", "question_asked question_answered stuck unblocked handed_to_person retried"),
    "Locks": _named(
        "issue", "checked_out released force_released lock_freed lock_reaped recovery_opened recovery_resolved"
    ),
    "Reviews": _named(
        "issue",
        "submitted stage_opened stage_pinned decided approval_withdrawn delegated review_restarted escalated"
        " review_overdue flagged flag_cleared",
    ),
    "Changes and findings": _named(
        "issue", "change_reported stage_added findings_raised findings_resolved finding_answered"
    ),
    "Checks and merges": _named(
        "issue",
        "stage_passed stage_failed merge_started merged merged_unreviewed pull_request_asked_for pull_request_failed"
        " pull_request_closed pull_request_reopened",
    ),
    "Cascades": _named(
        "issue",
        "tree_hold_created tree_hold_applied tree_hold_released tree_hold_retried tree_hold_rolled_back"
        " tree_hold_undo_failed hold_lifted restored",
    ),
    "Runs": _named(
        "run",
        "started process_reported cancel_requested succeeded failed cancelled timed_out paused resumed late_result"
        " confirmed_gone discarded cleanup_dispatched cleanup_deleted cleanup_failed cleanup_skipped cleanup_retried",
    ),
    "Agents": _named("agent", "created updated paused resumed retired over_budget key_created key_revoked"),
    "The company and its people": (
        *_named("company", "created updated imported"),
        *_named("member", "added role_changed removed email_changed password_changed key_created key_revoked"),
        *_named("member", "invited invitation_withdrawn reset_link_made sign_on_connected sign_on_disconnected"),
    ),
    "Webhooks": (
        *_named(
            "webhook_source",
            "created updated deleted secret_rotated identity_added identity_removed delivery_replayed",
        ),
        *_named("webhook_subscription", "created updated deleted secret_rotated"),
    ),
}
NAMES = tuple(name for names in BY_TOPIC.values() for name in names)
WILDCARDS = tuple(dict.fromkeys(f"{name.partition('.')[0]}.*" for name in NAMES))


def is_known(pattern: str) -> bool:
    return any(fnmatchcase(name, pattern) for name in NAMES)


def warnings_about(patterns: Iterable[str]) -> list[str]:
    return [_warning(pattern) for pattern in patterns if not is_known(pattern)]


def _warning(pattern: str) -> str:
    hints = [f"Did you mean {near}?" for near in get_close_matches(pattern, NAMES + WILDCARDS, 1, cutoff=0.8)]
    return " ".join([f"No event matches {pattern}, so nothing is sent for it.", *hints])
