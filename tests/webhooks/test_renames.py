"""A link follows its repository to a new name, and the token follows no redirect to another origin."""

import pytest

from tests.cast import ok
from tests.webhooks.receiver import Receiver
from tests.webhooks.senders import FORGES, A, B, GitHub
from tests.webhooks.wiring import run_jobs


def rename(pull, name="shop", id=5):
    pull.maker.url = pull.maker.url.replace("/app/", f"/{name}/")
    pull.maker.title, pull.maker.repository = "Untitled", {"id": id, "full_name": f"acme/{name}"}


def links(team, issue):
    return team.admin.get(f"/issues/{issue}/links")


@pytest.mark.parametrize("kind", FORGES)
def test_a_link_follows_its_repository_and_a_late_delivery_does_not_lead_it_back(team, forge_of, kind):
    pull = forge_of(kind).needing_both()
    before = pull.say("/baton approve")
    rename(pull)
    assert [pull.say("Hello").result, pull.send(before).result] == ["commented", "duplicate"]
    assert [link["url"] for link in links(team, pull.issue)] == [pull.maker.url]


def test_a_link_that_is_made_again_under_the_new_name_is_the_same_link(team, forge_of):
    forge = forge_of()
    pull = forge.submitted()
    rename(pull)
    ok(team.admin.post(f"/issues/{pull.issue}/links", url=pull.maker.url))
    assert (pull.review().result, forge.status(), len(links(team, pull.issue))) == ("decided", "success", 1)
    assert forge.api.calls[-1].path == f"/api/v3/repos/acme/shop/statuses/{A}"


def test_a_new_repository_with_the_old_name_does_not_inherit_the_link(team, forge_of):
    forge = forge_of()
    pull = forge.submitted()
    newcomer = GitHub()
    newcomer.repository = {"id": 6, "full_name": "acme/app"}
    assert pull.source.deliver(newcomer.review()) == "unlinked"
    forge.read_replies.append((200, {"full_name": "acme/shop"}))
    ok(team.admin.edit(pull.issue, status="cancelled"))
    assert (forge.status(), forge.api.calls[-1].path) == ("failure", f"/api/v3/repos/acme/shop/statuses/{A}")


def test_an_answer_from_another_repository_is_not_believed(forge_of):
    pull = forge_of().submitted()
    verdict = pull.say("/approve", lost=True)
    rename(pull, "app", id=6)
    assert pull.send(verdict).result == "waiting"


@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_on_the_same_origin_is_followed(forge_of, status):
    forge = forge_of()
    pull = forge.submitted()
    forge.replies.append((status, None, {"Location": f"/api/v3/repositories/5/statuses/{B}"}))
    pull.push(B)
    moved, followed = forge.api.calls[-2:]
    assert (followed.path, followed.body) == (f"/api/v3/repositories/5/statuses/{B}", moved.body)


@pytest.mark.parametrize("where", ["another origin", "itself", "nowhere"])
def test_any_other_redirect_is_an_error(team, forge_of, where):
    forge = forge_of()
    pull = forge.submitted()
    with Receiver() as other:
        headers = {"another origin": {"Location": other.url}, "itself": {"Location": "/"}, "nowhere": {}}[where]
        forge.replies += 10 * [(307, None, headers)]
        ok(team.admin.edit(pull.issue, status="cancelled"))
        run_jobs()
    assert other.calls == [] and "307" in links(team, pull.issue)[0]["statusError"]
