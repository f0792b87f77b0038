"""Companies, members, agents and their keys."""

import pytest
from django.contrib.auth import authenticate

from reviews.actions.installation import ensure_installed
from reviews.models import Person
from tests.cast import Caller, Team, ok, refused
from tests.factories import MembershipFactory


@pytest.fixture
def root(team):
    """An instance admin who is a viewer in the team's company."""
    return team.member("viewer", is_superuser=True)


def test_first_start_makes_one_company_and_its_admin(db):
    first = ensure_installed()
    assert ensure_installed() is None
    assert Person.objects.get(username=first.username).check_password(first.password)
    assert [(row["id"], row["role"]) for row in Caller(first.token).get("/me")["companies"]] == [
        (str(first.company_id), "admin")
    ]


def test_instance_admin_creates_companies_each_with_its_own_prefix(team, root):
    assert refused(team.admin.post("/companies", name="Acme")) == "forbidden"
    prefixes = [ok(root.post("/companies", name=name))["issuePrefix"] for name in ("Acme", "Ácme Two", "审批")]
    assert prefixes == ["ACM", "ACM2", "ISS"]
    for bad in "acm", "9X", "A-B":
        assert refused(root.post("/companies", name="Other", issuePrefix=bad)) == "invalid_request"
    assert [company["role"] for company in root.get("/me")["companies"]] == ["viewer", "admin", "admin", "admin"]


def test_instance_admin_manages_members_everywhere_but_sees_no_work(root):
    others = Team()
    added = ok(root.post(f"{others.url}/members", username="reader", role="viewer", password="a long pass phrase"))
    assert Person.objects.get(id=added["userId"]).check_password("a long pass phrase")
    assert (
        refused(root.send("GET", f"/issues/{others.issue()}")) == refused(root.send("GET", others.url)) == "not_found"
    )


def test_adding_an_existing_login_keeps_its_password_and_drops_nothing(team, root, rf):
    first = {"username": "both", "password": "a long pass phrase", "email": "both@example.com"}
    ok(root.post(f"{team.url}/members", **first))
    second = f"{Team().url}/members"
    for other in {"password": "another pass phrase"}, {"email": "new@example.com"}, {"existingLogin": False}:
        assert root.post(second, **first | other).json()["details"]["field"] in other
    assert refused(root.post(second, username="typo", existingLogin=True)) == "invalid_request"
    ok(root.post(second, **first))
    ok(root.post(f"{Team().url}/members", username="both"))
    assert authenticate(rf.get("/"), username="both", password="a long pass phrase")


@pytest.mark.parametrize(
    "body", [{"username": "no spaces"}, {"username": "a", "password": "123"}, {"username": "a", "email": "x"}]
)
def test_bad_member_is_refused(team, root, body):
    assert refused(root.post(f"{team.url}/members", **body)) == "invalid_request"


def test_person_key_is_for_that_person_or_an_instance_admin_to_issue(team, root):
    person = team.member()
    keys = f"{team.url}/members/{person.id}/keys"
    assert refused(team.admin.post(keys)) == refused(team.admin.send("GET", keys)) == "forbidden"
    assert refused(team.admin.post(f"{team.url}/members", username="new")) == "forbidden"
    issued = [ok(issuer.post(keys, name="laptop")) for issuer in (person, root)]
    assert {Caller(key["token"]).get("/me")["id"] for key in issued} == {person.id}
    ok(person.send("DELETE", f"{keys}/{issued[0]['id']}"))
    assert refused(Caller(issued[0]["token"]).send("GET", "/me")) == "unauthenticated"
    Person.objects.filter(id=person.id).update(is_active=False)
    assert refused(person.send("GET", "/me")) == "unauthenticated"


def test_company_keeps_an_admin(team):
    me = f"{team.url}/members/{team.admin.id}"
    assert (
        refused(team.admin.send("PATCH", me, {"role": "member"}))
        == refused(team.admin.send("DELETE", me))
        == "invalid_request"
    )
    assert refused(team.member().send("DELETE", me)) == "forbidden"
    team.member("admin")
    ok(team.admin.send("DELETE", me))
    assert refused(team.admin.send("GET", "/companies")) == "unauthenticated"


def test_agents_get_distinct_url_keys_and_a_chain_of_command(team):
    path = f"{team.url}/agents"
    assert (
        refused(team.member().post(path, name="New")) == refused(team.dev.run().post(path, name="New")) == "forbidden"
    )
    assert refused(team.dev.run().post(f"/agents/{team.dev.id}/keys")) == "forbidden"
    second = ok(team.admin.post(path, name="QA", reportsTo=team.qa.id))
    third = ok(team.admin.post(path, name="Me", reportsTo=second["id"]))
    assert (second["urlKey"], third["urlKey"]) == ("qa-2", "me-2")
    assert [above["id"] for above in team.dev.get("/agents/me-2")["chainOfCommand"]] == [second["id"], team.qa.id]
    assert refused(team.admin.send("PATCH", "/agents/qa", {"reportsTo": third["id"]})) == "cycle"
    assert refused(team.admin.post(path, name="Spy", reportsTo=Team().qa.id)) == "not_found"
    assert ok(team.admin.send("PATCH", "/agents/qa", {"onLostRun": "confirm"}))["onLostRun"] == "confirm"


def test_workspace_hook_is_an_admins_to_set_and_its_secret_shows_once(team):
    hook = {"workspaceHookUrl": "https://hooks.example.com/"}
    assert refused(team.member().send("PATCH", team.url, hook)) == "forbidden"
    assert refused(team.admin.send("PATCH", team.url, {"workspaceHookUrl": "ftp://example.com"})) == "invalid_request"
    assert ok(team.admin.send("PATCH", team.url, hook))["workspaceHookSecret"].startswith("whsec_")
    assert "workspaceHookSecret" not in ok(team.admin.send("PATCH", team.url, hook)) | team.admin.get(team.url)


def test_company_id_picks_among_agents_with_one_url_key_on_every_route(team):
    other = Team()
    MembershipFactory(company=other.company, user=team.admin.person, role="admin")
    assert refused(team.admin.post("/agents/dev/pause")) == "invalid_request"
    for action, status in ("pause", "paused"), ("resume", "active"):
        agent = ok(team.admin.post(f"/agents/dev/{action}?companyId={other.company.id}"))
        assert (agent["id"], agent["status"]) == (other.dev.id, status)
    assert team.admin.get(f"/agents/dev/keys?companyId={other.company.id}")[0]["id"] == str(other.dev.key.id)
    assert refused(team.dev.send("GET", f"/agents/me?companyId={other.company.id}")) == "not_found"
