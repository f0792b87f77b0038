"""Setting a whole team up in one request."""

import uuid

from reviews.models import Agent, ApiKey, Company, Event
from tests.cast import Caller, Team, ok, outcome, race, refused


def described(**more):
    agent = {"id": str(uuid.uuid4()), "name": "reader", "newKeyName": "first"}
    stages = [{"type": "review", "participants": [{"type": "agent", "agentId": agent["id"]}]}]
    rules = [{"paths": [" pay/** "], "stages": stages}]
    return {"agents": [agent], "defaultExecutionPolicy": {"stages": stages}, "reviewRules": rules} | more


def apply(team, body, by=None):
    return (by or team.admin).send("PUT", f"{team.url}/team", body)


def everything():
    return [list(model.objects.order_by("id").values()) for model in (Agent, ApiKey, Company, Event)]


def test_it_can_be_repeated(team):
    body = described()
    applied = ok(apply(team, body))
    assert (applied["policyChanged"], applied["rulesChanged"]) == (True, True)
    assert Caller(applied["keys"][0]["token"]).get("/me")["id"] == body["agents"][0]["id"]
    before = everything()
    del body["agents"][0]["newKeyName"]
    assert not any(ok(apply(team, body)).values())
    assert everything() == before


def test_a_dry_run_and_a_late_mistake_change_nothing(team):
    before, body = everything(), described(dryRun=True)
    applied = ok(apply(team, body))
    assert (applied["addedAgentIds"], applied["keys"]) == ([body["agents"][0]["id"]], [])
    body = described()
    body["reviewRules"].append({"labels": ["x"], "stages": [{"type": "check"}]})
    assert apply(team, body).json()["details"] == {"ruleIndex": 1, "stageIndex": 0}
    assert everything() == before


def test_it_takes_an_admin_and_reaches_no_other_company(team):
    assert refused(apply(team, {"agents": []}, by=team.member())) == "forbidden"
    assert refused(apply(team, {"agents": [{"id": Team().dev.id, "name": "Ours"}]})) == "not_found"


def test_two_at_once_add_an_agent_once(racing_team):
    replies = race(*[lambda: apply(racing_team, described())] * 2)
    assert sorted(map(outcome, replies)) == ["ok", "stage_changed"]
    assert Agent.objects.filter(name="reader").count() == 1
