"""A server that asks for a wait gets no call until it is over, and nobody else waits with it."""

from datetime import timedelta

import pytest

from reviews import db
from reviews.core import pacing
from reviews.core.outbound import RemoteResponse
from reviews.models.forges import WebhookSource
from reviews.models.subscriptions import Subscription
from tests.cast import ok
from tests.webhooks.receiver import Receiver, reply
from tests.webhooks.senders import B
from tests.webhooks.wiring import run_jobs
from tracker.jobs import delivery_upkeep
from tracker.webhooks.client import NotAccepted

NOON, UNIX_NOON = "Tue, 01 Jan 2030 12:00:00 GMT", 1893499200


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"retry-after": "60"}, 60),
        (503, {"retry-after": "Tue, 01 Jan 2030 14:00:00 GMT"}, 7200),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(UNIX_NOON + 90)}, 90),
        (201, {"ratelimit-remaining": "0", "ratelimit-reset": "30"}, 30),
        (201, {"x-ratelimit-remaining": "1", "x-ratelimit-reset": str(UNIX_NOON + 90)}, 0),
        (429, {"retry-after": "9" * 400}, pacing.MAX_WAIT_SECONDS),
        *((429, {"retry-after": odd}, 0) for odd in ("-5", "nan", "soon", "", "Tue, 01 Jan 99999 14:00:00 GMT")),
    ],
)
def test_the_wait_is_read_by_the_servers_own_clock(status, headers, seconds):
    assert pacing.wait_asked(RemoteResponse(status, b"", headers | {"date": NOON})) == seconds


def test_jitter_spreads_a_wait_and_never_shortens_it():
    waits = {pacing.with_jitter(60).total_seconds() for _ in range(50)}
    assert len(waits) > 1 and min(waits) >= 60 and max(waits) <= 66


@pytest.mark.parametrize(
    "answer", [(429, None, {"Retry-After": "60"}), (429,), (403, {"message": "A secondary rate limit"})], ids=str
)
def test_a_source_that_was_told_to_wait_makes_no_call_of_any_kind(forge_of, answer):
    forge, _other, start = forge_of(), forge_of(), db.now()
    pull = forge.submitted()
    forge.replies.append(answer)
    with pytest.raises(NotAccepted):
        pull.push(B)
    forge.api.calls.clear(), forge.reads.clear()
    pull.say("LGTM"), pull.say("/approve"), forge.reconcile()
    assert (forge.api.calls, forge.reads, pull.row.status) == ([], [], "in_review")
    paused = WebhookSource.objects.get(paused_until__isnull=False)
    assert (str(paused.id), paused.paused_until >= start + timedelta(seconds=60)) == (forge.source.id, True)

    WebhookSource.objects.update(paused_until=db.now())
    run_jobs(even_later=True)
    assert forge.status(B) == "success" and any("/comments" in call.path for call in forge.api.calls)


def test_a_subscription_that_was_told_to_wait_holds_back_its_other_events(team):
    answers = [(429, None, {"Retry-After": "60"})]
    with Receiver(respond=lambda h: reply(h, *(answers.pop() if answers else [200]))) as busy, Receiver() as idle:
        for receiver in (busy, idle):
            ok(team.admin.post(f"{team.url}/webhook-subscriptions", url=receiver.url, events=["issue.created"]))
        for _ in range(2):
            team.issue()
            run_jobs(even_later=True)
        assert (len(busy.calls), len(idle.calls)) == (1, 2)
        Subscription.objects.update(paused_until=db.now())
        delivery_upkeep.resume(0), run_jobs()
        assert len(busy.calls) == 2
