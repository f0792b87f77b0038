"""The endpoint, and the routes that manage it."""

import uuid
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client

from reviews.core.outbound import new_signing_secret
from reviews.models import Event
from reviews.models.forges import ForgeThread, IncomingDelivery
from reviews.models.subscriptions import OutgoingDelivery
from tests.cast import Team, ok, overlapping, refused
from tests.webhooks.receiver import Receiver
from tests.webhooks.senders import FORGES, GitHub, Message, Standard
from tests.webhooks.wiring import Source, ago, run_jobs
from tracker.jobs import delivery_upkeep

PING = Message("ping", {})


@pytest.mark.parametrize("sender", [*FORGES, Standard])
def test_only_an_authentic_delivery_is_stored_and_before_it_is_answered(team, sender):
    source = Source(team, sender())
    assert source.post(PING, secret=new_signing_secret()).status_code == 401
    assert source.post(PING).status_code == 202
    assert [(bytes(row.body), row.result) for row in IncomingDelivery.objects.all()] == [(b"{}", "waiting")]


def test_wrong_paths_and_methods_are_refused_in_json(team):
    assert {refused(Client().post(f"/webhooks/{path}")) for path in (uuid.uuid4(), "x")} == {"not_found"}
    assert refused(Client().get(Source(team).path + "/")) == "method_not_allowed"


def test_the_old_secret_works_for_its_grace_only(team):
    source = Source(team)
    first, second = source.secret, ok(team.admin.post(f"{source.url}/rotate-secret"))["secret"]
    assert [source.post(PING, secret).status_code for secret in (first, second)] == [202, 202]
    third = new_signing_secret()
    ok(team.admin.post(f"{source.url}/rotate-secret", graceSeconds=0, secret=third))
    assert [source.post(PING, secret).status_code for secret in (first, second, third)] == [401, 401, 202]
    assert refused(team.admin.post(f"{source.url}/rotate-secret", secret="hunter2")) == "invalid_request"


def test_a_disabled_source_acts_on_nothing_and_a_deleted_one_is_gone(team):
    source = Source(team, reviewer=team.qa, issue=team.review())
    ok(team.admin.send("PATCH", source.url, {"enabled": False}))
    assert source.say("/approve") == "ignored"
    ok(team.admin.send("PATCH", source.url, {"enabled": True}))
    assert source.replay() == "decided"
    assert [row["result"] for row in team.admin.get(f"{source.url}/deliveries?result=decided")] == ["decided"]
    ok(team.admin.send("DELETE", source.url))
    assert source.post(PING).status_code == 404


def test_identities_are_numeric_single_and_of_the_company(team):
    source = Source(team)
    mapped = source.map(team.qa, 7)
    for fields in (
        {"externalId": "octocat", "agentId": team.qa.id},
        {"externalId": "7", "agentId": team.dev.id},
        {"externalId": "8", "agentId": Team().qa.id},
        {"externalId": "8", "agentId": team.qa.id, "userId": team.admin.id},
        {"externalId": "8"},
    ):
        assert refused(team.admin.post(f"{source.url}/identities", **fields)) == "invalid_request"
    assert team.admin.get(f"{source.url}/identities") == [mapped]
    ok(team.admin.send("DELETE", f"{source.url}/identities/{mapped['id']}"))
    assert team.admin.get(f"{source.url}/identities") == []


def test_a_token_needs_an_allowed_address_and_never_follows_a_new_one(team):
    source = Source(team)

    def fault(**fields):
        return team.admin.send("PATCH", source.url, fields).json()["details"]["field"]

    assert fault(forgeToken="t") == fault(forgeToken="t", forgeUrl="http://localhost") == "forgeUrl"
    assert fault(forgeToken="t\n", forgeUrl="http://127.0.0.1") == "forgeToken"
    ok(team.admin.send("PATCH", source.url, {"forgeToken": "t", "forgeUrl": "http://127.0.0.1"}))
    assert ok(team.admin.send("PATCH", source.url, {"name": "Renamed"}))["hasForgeToken"]
    assert fault(forgeUrl="http://hooks.test") == "forgeToken"


def test_secrets_are_encrypted_and_are_shown_and_logged_nowhere(team):
    source = Source(team, forgeUrl="http://127.0.0.1", forgeToken="forge-token")
    subscription = ok(team.admin.post(f"{team.url}/webhook-subscriptions", url="http://127.0.0.1/url-token"))
    with connection.cursor() as cursor:
        cursor.execute("SELECT s::text FROM reviews_webhooksource s UNION SELECT s::text FROM reviews_subscription s")
        seen = str([cursor.fetchall(), list(Event.objects.values()), team.admin.get(source.url)])
    assert [text for text in (source.secret, subscription["secret"], "forge-token", "url-token") if text in seen] == []


def test_only_the_companys_admins_manage_webhooks(team):
    source = Source(team)
    subscription = ok(team.admin.post(f"{team.url}/webhook-subscriptions", url="http://127.0.0.1/"))
    subscription = f"/webhook-subscriptions/{subscription['id']}"
    requests = [
        ("POST", f"{team.url}/webhook-sources", {"provider": "github", "name": "Mine"}),
        ("POST", f"{team.url}/webhook-subscriptions", {"url": "http://127.0.0.1/"}),
        *(("GET", f"{team.url}/webhook-{kind}") for kind in ("sources", "subscriptions")),
        *(("GET", f"{path}/deliveries") for path in (source.url, subscription)),
        *(("DELETE", path) for path in (source.url, subscription)),
        ("POST", f"{source.url}/rotate-secret"),
    ]
    for caller, code in ((team.member(), "forbidden"), (team.dev.run(), "forbidden"), (Team().admin, "not_found")):
        assert {refused(caller.send(*request)) for request in requests} == {code}


def test_a_delivery_whose_job_was_lost_is_resumed(team):
    ok(Source(team).post(PING))
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM procrastinate_jobs")
    delivery_upkeep.resume(timestamp=0)
    run_jobs()
    assert IncomingDelivery.objects.get().result == "ping"


def test_retention_removes_only_what_is_old_and_finished(team):
    source, unlinked = Source(team, reviewer=team.qa, issue=team.review()), GitHub()
    unlinked.url += "3"
    message = source.sender.comment("Hello")
    with Receiver() as receiver:
        ok(team.admin.post(f"{team.url}/webhook-subscriptions", url=receiver.url, events=["issue.created"]))
        team.issue()
        source.deliver(message), source.deliver(unlinked.opened())
        team.issue(), ok(source.post(PING))

        def rows_after(days):
            for model in (IncomingDelivery, OutgoingDelivery):
                model.objects.update(created_at=F("created_at") - timedelta(days=days))
            ForgeThread.objects.update(seen_at=ago(days * 86_400))
            delivery_upkeep.prune(timestamp=0)
            return [model.objects.count() for model in (IncomingDelivery, OutgoingDelivery, ForgeThread)]

        assert (rows_after(29), rows_after(31)) == ([3, 2, 2], [1, 1, 1])
        assert source.deliver(message) == "duplicate"


def test_a_delivery_and_the_deletion_of_its_source_take_turns(racing_team):
    def delivery_and_deletion():
        source = Source(racing_team)
        return partial(source.post, PING), partial(racing_team.admin.send, "DELETE", source.url)

    deliver, delete = delivery_and_deletion()
    assert [reply.status_code for reply in overlapping(deliver, delete)] == [202, 204]
    deliver, delete = delivery_and_deletion()
    assert [reply.status_code for reply in overlapping(delete, deliver)] == [204, 404]
    assert not IncomingDelivery.objects.exists()
