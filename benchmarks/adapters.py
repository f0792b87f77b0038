"""Shows that verifying and reading a webhook takes time in proportion to its size.

    python -m benchmarks.adapters

Each shape of delivery is timed at sizes up to the 25 MB cap. The exponent is the slope of log time against log size:
1 is linear and 2 is quadratic. Large inputs outgrow the processor's caches, which adds a little. Exits with 1 if any
exponent is nearer to 2 than to 1.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import quote_plus

from django.utils.datastructures import CaseInsensitiveMapping
from rich.console import Console
from rich.progress import track
from rich.table import Table

from reviews.core.outbound import new_signing_secret
from reviews.forges.events import Unreadable
from tests.webhooks.senders import FORGES, GitHub, GitLab, Message, Standard
from tracker.webhooks.providers import provider_named

SIZES = [375_000, 1_500_000, 6_000_000, 24_000_000]
STEEPEST = 1.5
SECRET = new_signing_secret()

Builder = Callable[[int], bytes]


def padded(message: Message, padding: object) -> bytes:
    return json.dumps(message.payload | {"padding": padding}).encode()


def many_reviewers(size: int) -> bytes:
    message = GitLab().review(approve=False)
    message.payload["changes"]["reviewers"]["current"] += [{"id": 1, "state": "reviewed"}] * (size // 32)
    return message.body


def as_form(size: int) -> bytes:
    return b"payload=" + quote_plus(GitHub().comment("é" * (size // 8)).body).encode()


def cases() -> Iterator[tuple[str, type, str, Builder]]:
    for sender in (*FORGES, Standard):
        comment = sender().comment("/approve")
        yield "a long comment", sender, comment.event, lambda n, s=sender: s().comment("ab \n" * (n // 5)).body
        yield "many small objects", sender, comment.event, lambda n, c=comment: padded(c, [{"a": 1}] * (n // 10))
    comment = GitHub().comment("/approve")
    yield "many keys", GitHub, comment.event, lambda n: padded(comment, dict.fromkeys(range(10**7, 10**7 + n // 15), 0))
    yield "a form full of escapes", GitHub, comment.event, as_form
    yield "unclosed brackets", GitHub, comment.event, lambda n: b"[" * n
    yield "one long number", GitHub, comment.event, lambda n: b"9" * n
    yield "many reviewers", GitLab, "Merge Request Hook", many_reviewers


def seconds(sender: type, event: str, body: bytes) -> float:
    provider = provider_named(sender.provider)
    headers = CaseInsensitiveMapping(sender().headers(event, body, SECRET))
    start = time.process_time()
    assert provider.is_authentic(headers, body, SECRET)
    with suppress(Unreadable):
        provider.read(event, body)
    return time.process_time() - start


def main() -> int:
    table = Table("Source", "Delivery", *(f"{size / 1e6:g} MB" for size in SIZES), "Exponent", title="CPU time, ms")
    exponents = []
    for name, sender, event, build in track(list(cases()), "Timing", console=Console(stderr=True)):
        times = [min(seconds(sender, event, body) for _ in range(3)) for body in map(build, SIZES)]
        exponents.append(statistics.linear_regression([*map(math.log, SIZES)], [*map(math.log, times)]).slope)
        table.add_row(sender.provider, name, *(f"{1000 * t:.1f}" for t in times), f"{exponents[-1]:.2f}")
    Console(width=120).print(table)
    return int(max(exponents) > STEEPEST)


if __name__ == "__main__":
    sys.exit(main())
