"""Making a retried request harmless."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from reviews import db
from reviews.actors import Actor
from reviews.db.sql import Slot, compiled
from reviews.models import StoredReply
from reviews.refusals import Code, Refusal


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    # False if it holds a secret, or reports that nothing was done.
    storable: bool = True


@compiled
def _stored(id: Slot) -> QuerySet[StoredReply]:
    return StoredReply.objects.filter(id=id)


def once(actor: Actor, key: str, request: bytes, perform: Callable[[], Answer]) -> tuple[Answer, bool]:
    """The first successful answer for this caller and key, committed with its write, and whether this is a replay.

    Each run is a caller of its own: a sibling that replayed a checkout would be told that it holds the lock.
    """
    id = UUID(bytes=hashlib.sha256(f"{actor.run_id or actor.id} {key}".encode(errors="replace")).digest()[:16])
    digest = hashlib.sha256(request).digest()
    with transaction.atomic():
        db.lock_names(f"idempotency:{id}")
        for stored in _stored(id):
            if bytes(stored.request_digest) != digest:
                raise Refusal(
                    Code.IDEMPOTENCY_CONFLICT, "This idempotency key was used for another request. Use a new key."
                )
            return Answer(stored.status, bytes(stored.body)), True
        try:
            answer = perform()
        except Refusal as refusal:
            # The action has undone itself. Commit, because it may have reaped a dead holder.
            refused = refusal
        else:
            if answer.storable:
                StoredReply.objects.create(id=id, request_digest=digest, status=answer.status, body=answer.body)
            return answer, False
    raise refused
