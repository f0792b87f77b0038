"""The job that drives every journal."""

from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from reviews.cascades.operation import CASCADE
from reviews.workspaces import journaling
from reviews.workspaces.cleanup import CLEANUP

OPERATIONS: dict[str, journaling.Operation] = {CASCADE.kind: CASCADE, CLEANUP.kind: CLEANUP}


# Never given up: until it has taken its turn, this is the only job that can.
@app.task(name=journaling.TASK, queue=journaling.QUEUE, retry=RetryStrategy(wait=2))
def advance_journal(journal_id: int, turn: int) -> None:
    journaling.advance(OPERATIONS, journal_id, turn)
