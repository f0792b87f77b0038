"""Background jobs. Every module here is imported at start."""

from procrastinate import RetryStrategy

PATIENT = RetryStrategy(max_attempts=8, exponential_wait=3)  # 3 s, 9 s, 27 s and so on, for nearly three hours
