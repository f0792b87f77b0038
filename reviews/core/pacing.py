"""How long another server has asked Baton to leave it alone."""

import random
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Greatest

from reviews import db
from reviews.core.outbound import RemoteResponse

MAX_WAIT_SECONDS = 86_400  # so that one mistaken header does not silence Baton for good
JITTER = 0.1

_SECONDS = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_YEAR_2001 = 10**9  # a reset below this is a number of seconds, and one above it a Unix time


def wait_asked(reply: RemoteResponse) -> float:
    """In seconds, or 0. A success asks for a wait too, if it used up the quota."""
    headers = reply.headers
    # Times are compared with the server's own clock, in case the two differ.
    now = _http_date(headers.get("date", "")) or datetime.now(UTC).timestamp()
    waits = [0.0, *(_until_reset(headers, prefix, now) for prefix in ("x-ratelimit", "ratelimit"))]
    if not reply.ok:
        retry_after = headers.get("retry-after", "")
        waits.append(_number(retry_after) or _http_date(retry_after) - now)
    return min(max(waits), MAX_WAIT_SECONDS)


def with_jitter(seconds: float) -> timedelta:
    """Never shorter, so that callers who were told the same time do not all come back at it."""
    return timedelta(seconds=seconds + random.uniform(0, max(1, seconds * JITTER)))


def pause(row: QuerySet[Any], seconds: float) -> datetime:
    """Hold back every call of this source or subscription. A longer pause that it already has stands."""
    until = db.now() + with_jitter(seconds)
    row.update(paused_until=Greatest("paused_until", until))
    return until


def _until_reset(headers: Mapping[str, str], prefix: str, now: float) -> float:
    if headers.get(f"{prefix}-remaining", "").strip() != "0":
        return 0
    reset = _number(headers.get(f"{prefix}-reset", "")) or _http_date(headers.get(f"{prefix}-resettime", ""))
    return reset - now if reset > _YEAR_2001 else reset


def _number(text: str) -> float:
    return float(text) if _SECONDS.fullmatch(text.strip()) else 0


def _http_date(text: str) -> float:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return 0
