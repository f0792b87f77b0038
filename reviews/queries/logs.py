"""Reading what runs have printed."""

import re
from dataclasses import dataclass
from uuid import UUID

from reviews import limits
from reviews.models import LogChunk, Run

LAST_LINES = 20
_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*\x07|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Excerpt:
    content: str
    next_offset: int


def read_log(run_id: UUID, offset: int = 0) -> Excerpt:
    """What is kept from `offset` on, with a line in place of what is not."""
    parts = []
    for chunk in LogChunk.objects.filter(run=run_id, end__gt=offset).order_by("start")[: limits.PAGE]:
        if chunk.start > offset:
            parts.append(f"\n[{chunk.start - offset:,} characters were not kept]\n")
        parts.append(chunk.text[max(offset - chunk.start, 0) :])
        offset = chunk.end
    return Excerpt("".join(parts), offset)


def end_of_log(run_id: UUID, length: int) -> Excerpt:
    end = LogChunk.objects.filter(run=run_id).order_by("-start").values_list("end", flat=True).first() or 0
    return read_log(run_id, max(end - length, 0))


def last_words(issue_id: UUID) -> str:
    """The last lines of the issue's latest run, and why it ended."""
    run = Run.objects.filter(claims__issue=issue_id).order_by("-claims__claimed_at").first()
    if run is None:
        return ""
    printed = end_of_log(run.id, 10 * limits.WAIT_DETAIL_LENGTH).content
    lines = [line for line in as_plain_text(printed).splitlines() if line.strip()][-LAST_LINES:]
    return "\n".join([*lines, *_ending(run)])[-limits.WAIT_DETAIL_LENGTH :]


def as_plain_text(printed: str) -> str:
    """Without a terminal's colours and other controls."""
    return _CONTROLS.sub("", printed)


def _ending(run: Run) -> list[str]:
    result = run.result if isinstance(run.result, dict) else {}
    if isinstance(reason := result.get("reason"), str):
        return [f"[{as_plain_text(reason)[:300]}]"]
    if type(status := result.get("exitCode")) is int:
        return [f"[Exit status {status}.]"]
    return [f"[The run's status: {run.status}.]"]
