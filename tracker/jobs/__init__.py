"""Background jobs. Every module here is imported at start."""

from procrastinate import RetryDecision, RetryStrategy
from procrastinate.jobs import Job

from reviews.queues import PUT_OFF


class BehindFreshWork(RetryStrategy):
    """A job keeps its place in the queue, so retries would otherwise come before all that is new."""

    def get_retry_decision(self, *, exception: BaseException, job: Job) -> RetryDecision | None:
        decision = super().get_retry_decision(exception=exception, job=job)
        return decision and RetryDecision(retry_at=decision.retry_at, priority=PUT_OFF)


PATIENT = BehindFreshWork(max_attempts=8, exponential_wait=3)  # 3 s, 9 s, 27 s and so on, for nearly three hours
