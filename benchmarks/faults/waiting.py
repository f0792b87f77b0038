"""Waiting for a condition, with few enough probes to leave the cores to the servers."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

T = TypeVar("T")

PATIENCE_SECONDS = 120


def wait_for(probe: Callable[[], T]) -> T:
    """The first true value that `probe` returns. Raises `tenacity.RetryError` if there is none in time."""
    retry = retry_if_result(lambda value: not value)
    return Retrying(retry=retry, wait=wait_fixed(0.2), stop=stop_after_delay(PATIENCE_SECONDS))(probe)
