from datetime import timedelta

from django.db import connection
from django.utils import timezone

from reviews.models import ApiKey, Company
from tests.cast import Caller, Team, ok, overlapping
from tests.desk.visitors import at
from tests.people.support import also_in


def test_a_key_shows_its_start_and_its_last_use(team, admin, django_assert_num_queries):
    made = ok(team.admin.post("/agents/qa/keys"))
    caller, row, page = Caller(made["token"]), ApiKey.objects.filter(id=made["id"]), at("apikey", made["id"])
    assert made["prefix"] == made["token"][:16] and made["lastUsedAt"] is None
    assert f"{made['prefix']}… Owner Qa State Active Last used Never" in admin.open(page)
    caller.get("/agents/qa")
    assert "Never" not in admin.open(page) and team.admin.get("/agents/qa/keys")[-1]["lastUsedAt"]
    with django_assert_num_queries(3):  # the key, the agent and its managers
        caller.get("/agents/qa")
    row.update(last_used_at=(earlier := timezone.now() - timedelta(minutes=6)))
    caller.get("/me")
    assert row.get().last_used_at > earlier


def test_a_key_of_an_earlier_release_gets_its_prefix_when_it_is_used(team, admin):
    ApiKey.objects.update(last_used_at=None)
    assert admin.open(at("apikey", team.qa.key.id)).text.count("Not recorded") == 2
    team.qa.get("/me")
    assert team.qa.token[:16] in admin.open(at("apikey", team.qa.key.id))


def test_a_use_that_cannot_be_noted_holds_up_no_request(racing_team):
    qa = racing_team.qa
    ApiKey.objects.update(last_used_at=None)
    overlapping(lambda: ApiKey.objects.filter(id=qa.key.id).update(name="held"), lambda: qa.get("/me"))
    with connection.cursor() as cursor:
        cursor.execute("SET default_transaction_read_only = on")
        try:
            assert qa.get("/me")["id"] == qa.id
        finally:
            cursor.execute("RESET default_transaction_read_only")
    assert ApiKey.objects.get(id=qa.key.id).last_used_at is None


def test_pickers_mark_paused_agents_and_tell_equal_names_apart(team, admin):
    ok(team.admin.post(f"{team.url}/agents", name="DEV")), ok(team.admin.post("/agents/qa/pause"))
    ok(team.admin.post(f"/agents/{team.bot('Elder').id}/retire"))
    for url in at("issue", "add"), at("company", team.company.id, "policy"):
        page = admin.open(url)
        assert all(label in page for label in ("Dev (agent, dev)", "DEV (agent, dev-2)", "Qa (agent, paused)"))
        assert "Elder" not in page
    assert "Qa (paused)" in admin.open(at("agent", "add"))
    twin = Team()
    also_in(twin, team.admin, "admin")
    Company.objects.update(name="Acme")
    for url in at("agent", "add"), at("agent"), at("membership", "invite"):
        assert f"Acme ({twin.company.issue_prefix})" in admin.open(url)
