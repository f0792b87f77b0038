"""The one way that the domain says no."""

from enum import StrEnum, auto
from typing import Any


class Code(StrEnum):
    INVALID_REQUEST = auto()
    TOO_LARGE = auto()
    UNSUPPORTED_MEDIA_TYPE = auto()
    METHOD_NOT_ALLOWED = auto()
    UNAUTHENTICATED = auto()
    RUN_TOKEN_REQUIRED = auto()
    FORBIDDEN = auto()
    POLICY_PROTECTED = auto()
    RUN_MISMATCH = auto()
    NOT_FOUND = auto()
    ISSUE_LOCKED = auto()
    PENDING_REVIEW_STAGE_LOCKED_BY_ANOTHER_RUN = auto()
    RUN_NOT_LIVE = auto()
    STATUS_MISMATCH = auto()
    STAGE_CHANGED = auto()
    STALE_REVISION = auto()
    ALREADY_DECIDED = auto()
    ALREADY_ANSWERED = auto()
    OPEN_FINDINGS = auto()
    MERGE_UNDER_WAY = auto()
    ALREADY_LINKED = auto()
    NEEDS_RECOVERY = auto()
    OVER_BUDGET = auto()
    TREE_HELD = auto()
    CLEANUP_DISPATCHED = auto()
    IDEMPOTENCY_CONFLICT = auto()
    NOT_A_DECIDER = auto()
    SELF_REVIEW = auto()
    NO_ELIGIBLE_PARTICIPANT = auto()
    COMMENT_REQUIRED = auto()
    REVISION_REQUIRED = auto()
    CONTRADICTORY_VERDICT = auto()
    BLOCKED = auto()
    CYCLE = auto()
    INVALID_POLICY = auto()
    RATE_LIMITED = auto()
    UNAVAILABLE = auto()


class Refusal(Exception):
    """A stable code, a sentence that says what to do, and facts, named as the API shows them."""

    def __init__(self, code: Code, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code, self.message, self.details = code, message, details


def not_found(what: str, **details: Any) -> Refusal:
    """Also the answer for anything in another company, so that nobody learns that it exists."""
    return Refusal(Code.NOT_FOUND, f"No such {what}. Check the id, and that it belongs to your company.", **details)


def invalid(field: str, message: str) -> Refusal:
    return Refusal(Code.INVALID_REQUEST, message, field=field)
