"""Keeping the start and the end of what a run prints."""

from uuid import UUID

from django.db import transaction

from reviews import limits
from reviews.actors import Actor
from reviews.core import authority, liveness

# Short pieces are joined up to this length, so that a trickle does not make a row of each line.
JOINED = 4_000


@transaction.atomic
def append_log(actor: Actor, run_id: UUID, content: str, offset: int | None = None) -> int:
    """Returns the log's new end. What lies before the old end is ignored, so that sending it again is safe."""
    authority.require_own_run(actor, run_id)
    run, _ = liveness.lock_own_run(actor, run_id)
    last = run.log_chunks.order_by("-start").first()
    old_end = last.end if last else 0
    offset = old_end if offset is None else offset
    start, text = max(offset, old_end), content[max(old_end - offset, 0) :]
    if not text:
        return old_end
    end = start + len(text)
    if last and start == old_end and end - last.start <= JOINED:
        last.text, last.end = last.text + text, end
        last.save(update_fields=["text", "end"])
    else:
        run.log_chunks.create(start=start, end=end, text=text)
    if end > 2 * limits.LOG_KEPT:
        run.log_chunks.filter(start__gte=limits.LOG_KEPT, end__lte=end - limits.LOG_KEPT).delete()
    return end
