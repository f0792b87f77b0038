"""A receiver that fails is shown at once, and gets what waits as soon as it is mended."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.db.models import F
from django.db.models.functions import Now
from standardwebhooks import Webhook, WebhookVerificationError

import reviews
from reviews.actions import subscriptions
from reviews.core import event_names
from reviews.models import Event
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from tests.cast import ok, refused
from tests.desk.visitors import Visitor, at, fill
from tests.webhooks.receiver import Receiver, reply
from tests.webhooks.test_subscriptions import let_time_pass, subscribe
from tests.webhooks.wiring import run_jobs


@pytest.fixture
def broken():
    """It refuses everything until its `statuses` are cleared."""
    with Receiver(*100 * [503]) as receiver:
        yield receiver


def fail_for_hours(team, count=2):
    for _ in range(count):
        team.issue()
    run_jobs()
    OutgoingDelivery.objects.update(attempts=6, next_attempt_at=Now() + timedelta(hours=2))
    Subscription.objects.update(failing_since=F("failing_since") - timedelta(hours=1))


def states():
    return list(OutgoingDelivery.objects.order_by("event_id").values_list("state", flat=True))


def test_the_first_failure_shows_until_the_delivery_arrives(team, broken):
    made, admin = subscribe(team, broken.url), Visitor(team.admin)
    team.issue()
    assert "No webhook has failed" in admin.open("/admin/")
    run_jobs()
    assert "1 will be tried again. The receiver answered 503." in admin.open("/admin/")
    assert "No webhook has failed" not in admin.open("/admin/")
    assert "Failing" in admin.open(at("subscription") + "?state=failing")
    shown = team.admin.get(made["path"])
    assert shown["lastError"] == "The receiver answered 503." and shown["failingSince"]
    assert team.admin.get(f"{team.url}/webhook-subscriptions") == [shown]

    broken.statuses.clear()
    let_time_pass()
    assert "No webhook has failed" in admin.open("/admin/")
    assert team.admin.get(made["path"]) == shown | {"lastError": None, "failingSince": None}


def test_a_new_address_gets_what_waits_at_once_and_other_edits_send_nothing(team, broken):
    path = subscribe(team, broken.url)["path"]
    fail_for_hours(team)
    ok(team.admin.send("PATCH", path, {"name": "Deploys", "url": broken.url}))
    run_jobs()
    assert len(broken.calls) == 2
    with Receiver() as mended:
        assert ok(team.admin.send("PATCH", path, {"url": mended.url}))["lastError"] is None
        run_jobs()
    assert (len(mended.calls), states()) == (2, 2 * ["delivered"])


def test_the_late_answer_of_a_former_address_changes_nothing(team, broken):
    made = subscribe(team, broken.url)
    team.issue()
    [hanging] = subscriptions.claim_due(made["id"], 1)
    with Receiver() as mended:
        ok(team.admin.send("PATCH", made["path"], {"url": mended.url}))
        run_jobs()
    subscriptions.record_attempt(hanging, subscriptions.GONE, "The receiver answered 410.")
    assert (states(), Subscription.objects.get().enabled) == (["delivered"], True)


def test_send_now_ends_every_wait(team, broken):
    path = subscribe(team, broken.url)["path"]
    fail_for_hours(team)
    Subscription.objects.update(paused_until=Now() + timedelta(hours=1))
    team.issue()
    broken.statuses.clear()
    assert ok(team.admin.post(f"{path}/send-now")) == {"queued": 3}
    run_jobs()
    assert states() == 3 * ["delivered"]
    ok(team.admin.send("PATCH", path, {"enabled": False}))
    assert refused(team.admin.post(f"{path}/send-now")) == "status_mismatch"


def test_a_receiver_that_comes_back_gets_what_waits_but_no_last_attempt_is_hurried(team, broken):
    subscribe(team, broken.url)
    fail_for_hours(team)
    last = OutgoingDelivery.objects.earliest("event_id")
    OutgoingDelivery.objects.filter(id=last.id).update(attempts=len(subscriptions.RETRY_SECONDS))
    broken.statuses.clear()
    team.issue()
    run_jobs()
    assert states() == ["pending", "delivered", "delivered"]


def test_one_event_that_is_always_refused_keeps_its_back_off_and_stays_in_sight(team):
    def dislike_the_first(handler):
        reply(handler, 400 if handler.headers["webhook-id"] == picky.calls[0].headers["webhook-id"] else 200)

    with Receiver(respond=dislike_the_first) as picky:
        path = subscribe(team, picky.url)["path"]
        team.issue()
        run_jobs()
        OutgoingDelivery.objects.update(next_attempt_at=Now() + timedelta(hours=2))
        team.issue()
        run_jobs()
    assert (len(picky.calls), team.admin.get(path)["lastError"]) == (2, "The receiver answered 400.")


def test_both_secrets_sign_until_the_old_one_ends(team):
    def accepts(secret):
        try:
            return bool(Webhook(secret).verify(receiver.calls[-1].body, dict(receiver.calls[-1].headers)))
        except WebhookVerificationError:
            return False

    def rotate(**options):
        secrets.append(ok(team.admin.post(f"{made['path']}/rotate-secret", **options))["secret"])
        team.issue()
        run_jobs()
        return [accepts(secret) for secret in secrets]

    with Receiver() as receiver:
        made = subscribe(team, receiver.url)
        secrets = [made["secret"]]
        assert rotate() == [True, True]
        assert rotate(graceSeconds=0) == [False, False, True]
    assert refused(team.admin.post(f"{made['path']}/rotate-secret", graceSeconds=-1)) == "invalid_request"
    assert "whsec_" not in str([team.admin.get(made["path"]), team.admin.get(f"{team.url}/events")])


def test_a_name_is_optional_and_events_keep_the_host(team):
    made = subscribe(team, "https://chat.invalid/its-token")
    assert made["name"] is None
    assert ok(team.admin.send("PATCH", made["path"], {"name": "Chat"}))["name"] == "Chat"
    assert ok(team.admin.send("PATCH", made["path"], {"events": []}))["name"] == "Chat"
    details = Event.objects.latest("id").details
    assert (details["name"], details["host"]) == ("Chat", "chat.invalid")


def test_the_api_warns_of_events_that_do_not_exist_and_the_desk_offers_none(team):
    made = subscribe(team, "https://chat.invalid/", ["run.*", "issue.decide", "cat.*", "*", "issue.created"])
    assert made["warnings"] == [
        "No event matches issue.decide, so nothing is sent for it. Did you mean issue.decided?",
        "No event matches cat.*, so nothing is sent for it.",
    ]
    admin = Visitor(team.admin)
    assert "issue.decide (no such event)" in admin.open(at("subscription", made["id"]))
    form = admin.open(at("subscription", made["id"], "change"))
    assert "Nothing was changed" in form.send()
    assert "Saved" in form.send(events=["issue.decided"])
    assert team.admin.get(made["path"])["warnings"] == []
    assert admin.open(at("subscription", "add")).send(url="https://chat.invalid/", events="issue.decide").status == 400


def test_the_list_of_events_is_whole(team):
    fill(team)
    paths = [path for path in Path(reviews.__file__).parent.rglob("*.py") if "migrations" not in path.parts]
    source = "".join(path.read_text() for path in paths)
    subjects = "|".join(wildcard.removesuffix(".*") for wildcard in event_names.WILDCARDS)
    written = set(re.findall(rf'"((?:{subjects})\.[a-z_]+)"', source))
    assert len(written) > 50
    assert {*written, *Event.objects.values_list("action", flat=True)} - {*event_names.NAMES} == set()
    # The others are put together from a status or a verb.
    endings = {re.sub(r"^\w+\.(tree_hold_|cleanup_)?", "", name) for name in {*event_names.NAMES} - written}
    assert {ending for ending in endings if f'"{ending}"' not in source} == set()
