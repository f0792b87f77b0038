"""The job that drives every journal."""

from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from reviews import compensation
from reviews.cascades.operation import CASCADE
from reviews.cleanup import CLEANUP

OPERATIONS: dict[str, compensation.Operation] = {CASCADE.kind: CASCADE, CLEANUP.kind: CLEANUP}


# Never given up: until it has taken its turn, this is the only job that can.
@app.task(name=compensation.TASK, queue=compensation.QUEUE, retry=RetryStrategy(wait=2))
def advance_journal(journal_id: int, turn: int) -> None:
    compensation.advance(OPERATIONS, journal_id, turn)
