from contextlib import suppress
from functools import partial

import pytest
from django.db import transaction
from django.db.models.functions import Now
from procrastinate.contrib.django.models import ProcrastinateJob
from standardwebhooks import Webhook

from reviews.actions import subscriptions
from reviews.actors import SYSTEM
from reviews.core import events
from reviews.models.subscriptions import OutgoingDelivery
from tests.cast import Team, ok, outcome, race, refused
from tests.webhooks.receiver import Receiver
from tests.webhooks.wiring import run_jobs
from tracker.jobs import delivery_upkeep


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def subscribe(team, url, events=("issue.created",)):
    made = ok(team.admin.post(f"{team.url}/webhook-subscriptions", url=url, events=events))
    return made | {"path": f"/webhook-subscriptions/{made['id']}"}


def let_time_pass():
    OutgoingDelivery.objects.filter(state="pending").update(next_attempt_at=Now())
    delivery_upkeep.resume(timestamp=0)
    run_jobs()


def test_a_subscriber_gets_its_companys_feed_signed(team, receiver):
    secret = subscribe(team, receiver.url, None)["secret"]
    team.review(), Team().review()
    run_jobs()
    sent = [Webhook(secret).verify(call.body, dict(call.headers)) for call in receiver.calls]
    assert (
        sorted((m["data"] for m in sent), key=lambda data: data["cursor"]) == team.admin.get(f"{team.url}/events")[1:]
    )
    assert all((m["type"], m["timestamp"]) == (m["data"]["action"], m["data"]["createdAt"]) for m in sent)


def test_patterns_choose_the_events(team, receiver):
    subscribe(team, receiver.url, ["issue.decided", "run.*"])
    ok(team.qa.run().approve(team.review()))
    run_jobs()
    assert {call.json["type"] for call in receiver.calls} == {"issue.decided", "run.started"}


def test_bad_urls_and_patterns_are_refused(team):
    for fields in ({"url": "http://localhost/"}, {"url": "mailto:a@b"}, {"url": "http://127.0.0.1/", "events": ["x"]}):
        assert refused(team.admin.post(f"{team.url}/webhook-subscriptions", **fields)) == "invalid_request"


def test_an_event_that_is_rolled_back_is_not_queued(team, receiver):
    subscribe(team, receiver.url)
    with suppress(ZeroDivisionError), transaction.atomic():
        team.issue()
        assert OutgoingDelivery.objects.count() == ProcrastinateJob.objects.count() == 1
        raise ZeroDivisionError
    assert OutgoingDelivery.objects.count() == ProcrastinateJob.objects.count() == 0


def test_announcing_costs_no_query_or_three_with_subscribers(team, django_assert_num_queries):
    def publish():
        events.publish([events.event(SYSTEM, "issue.created", team.company) for _ in range(100)])

    with django_assert_num_queries(1):
        publish()
    subscribe(team, "http://127.0.0.1/a"), subscribe(team, "http://127.0.0.1/b")
    with django_assert_num_queries(1 + 3):
        publish()


def test_retries_back_off_keep_their_id_and_end_in_a_failure_that_can_be_redelivered(team, receiver):
    path = subscribe(team, receiver.url)["path"]
    receiver.statuses += 10 * [500]
    team.issue()
    run_jobs()
    first = OutgoingDelivery.objects.get()
    assert ProcrastinateJob.objects.get().scheduled_at == first.next_attempt_at
    waits = []
    while (delivery := OutgoingDelivery.objects.get()).state == "pending":
        waits.append((delivery.next_attempt_at - delivery.last_attempt_at).total_seconds())
        let_time_pass()
    assert waits == sorted(waits) and len(waits) == 9
    [failed] = team.admin.get(f"{path}/deliveries?state=failed")
    assert (failed["attempts"], failed["lastStatus"]) == (10, 500)

    assert ok(team.admin.post(f"{path}/redeliver")) == {"queued": 1}
    run_jobs()
    assert OutgoingDelivery.objects.get().state == "delivered"
    assert ok(team.admin.post(f"{path}/redeliver", deliveryId=failed["id"])) == {"queued": 1}
    run_jobs()
    assert [(call.headers["webhook-id"], call.body) for call in receiver.calls] == 12 * [
        (failed["id"], receiver.calls[0].body)
    ]


def test_gone_disables_the_subscription_until_an_admin_enables_it(team, receiver):
    path = subscribe(team, receiver.url)["path"]
    receiver.statuses.append(410)
    team.issue()
    run_jobs()
    team.issue()
    assert [row["state"] for row in team.admin.get(f"{path}/deliveries")] == ["failed"]
    assert refused(team.admin.post(f"{path}/redeliver")) == "status_mismatch"
    ok(team.admin.send("PATCH", path, {"enabled": True}))
    assert ok(team.admin.post(f"{path}/redeliver")) == {"queued": 1}


def test_the_address_rule_is_applied_again_at_each_call(team, receiver, settings):
    subscribe(team, receiver.url)
    settings.BATON_ALLOWED_OUTBOUND_HOSTS = []
    team.issue()
    run_jobs()
    assert receiver.calls == [] and "BATON_ALLOWED_OUTBOUND_HOSTS" in OutgoingDelivery.objects.get().last_error


def test_an_attempt_that_died_with_its_worker_is_made_again(team, receiver):
    subscription = subscribe(team, receiver.url)
    team.issue()
    assert len(subscriptions.claim_due(subscription["id"], 4)) == 1
    run_jobs()
    assert receiver.calls == []
    let_time_pass()
    assert len(receiver.calls) == 1


def test_racing_workers_claim_each_delivery_once(racing_team):
    subscription = subscribe(racing_team, "http://127.0.0.1/")
    events.publish([events.event(SYSTEM, "issue.created", racing_team.company) for _ in range(12)])
    claims = race(*6 * [partial(subscriptions.claim_due, subscription["id"], 2)])
    ids = [delivery.id for claimed in claims for delivery in claimed]
    assert len(ids) == len(set(ids)) == 12


def test_deleting_a_subscription_fails_no_write_that_is_under_way(racing_team):
    team = racing_team
    for _ in range(5):
        delete = partial(team.admin.send, "DELETE", subscribe(team, "http://127.0.0.1/")["path"])
        create = partial(team.admin.post, f"{team.url}/issues", title="Task")
        assert set(map(outcome, race(create, create, delete))) == {"ok"}
    assert not OutgoingDelivery.objects.exists()
