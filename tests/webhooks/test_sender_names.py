"""Senders are known by their ids, and shown by their login names."""

import pytest

from reviews.models.forges import ForgeIdentity
from tests.cast import ok
from tests.desk.visitors import Visitor, at
from tests.webhooks.senders import REVIEWER, Gitea, GitHub, GitLab, Standard
from tests.webhooks.wiring import Source


def say(source, login, **options):
    message = source.sender.comment("Hello", **options)
    if isinstance(source.sender, Standard):
        message.payload["data"]["senderLogin"] = login
    elif isinstance(source.sender, GitLab):
        message.payload["user"]["username"] = login
    else:
        message.payload["comment"]["user"]["login"] = login
    source.deliver(message)
    return source.last


@pytest.mark.parametrize("kind", [GitHub, Gitea, GitLab, Standard])
def test_a_delivery_and_then_its_identity_show_the_login(team, kind):
    source = Source(team, kind(team.issue()))
    say(source, "<b>mira</b>")
    assert team.admin.get(f"{source.url}/deliveries")[0]["senderLogin"] == "<b>mira</b>"
    assert source.map(team.admin)["login"] == "<b>mira</b>"
    for model in ("incomingdelivery", "forgeidentity"):
        page = Visitor(team.admin).open(at(model) + "?q=<b>mira</b>")
        assert f"<b>mira</b> ({REVIEWER})" in page and "<b>mira" not in page.html


def test_an_identity_follows_a_rename_and_no_replay_undoes_that(team):
    source = Source(team, reviewer=team.admin)
    first = say(source, "mira")
    assert ForgeIdentity.objects.get().login == "mira"
    say(source, "mira-b"), say(source, None), say(source, "mira", sender=REVIEWER + 1)
    source.replay(first)
    assert ForgeIdentity.objects.get().login == "mira-b"
    assert (
        ok(team.admin.post(f"{source.url}/identities", externalId="99", userId=team.admin.id, login="m"))["login"]
        == "m"
    )


def test_an_odd_login_costs_no_delivery(team):
    delivery = say(Source(team), "\x00" + 300 * "a")
    assert (delivery.result, len(delivery.sender_login)) == ("unlinked", 200)
