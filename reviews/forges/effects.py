"""What a delivery did, or why it did nothing."""

from dataclasses import dataclass
from uuid import UUID

from reviews.marks import REPLY_MARK
from reviews.models.forges import IncomingDelivery

Result = IncomingDelivery.Result

TOOK_EFFECT = (
    Result.DECIDED,
    Result.WITHDRAWN,
    Result.COMMENTED,
    Result.NEAR_MISS,
    Result.REVISED,
    Result.RETARGETED,
    Result.LINKED,
    Result.CREATED,
)


@dataclass(frozen=True)
class Effect:
    result: Result
    detail: str
    issue_id: UUID | None = None
    # For the pull request, which may be public: it names nothing inside Baton and quotes nobody.
    reply: str = ""


UNLINKED = Effect(Result.UNLINKED, "The pull request is linked to no issue.")


def reply_text(sentence: str) -> str:
    return f"{REPLY_MARK}\n\n**Baton:** {sentence}"
