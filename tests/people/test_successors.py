"""Retiring an agent, and handing over what names a leaver."""

import pytest

from reviews.actions.departures import retire_agent
from reviews.actions.sweep import sweep
from reviews.models import Agent, Company, Issue
from reviews.models.forges import ForgeIdentity
from tests.cast import A_MOMENT_AGO, Team, ok, outcome, overlapping, refused, stage
from tests.desk.visitors import Visitor, at
from tests.landing.forge import CHECK, Forge, where
from tests.waits.promise import check_promise_7
from tests.webhooks.wiring import Source


def retire(team, bot, successor=None):
    named = {f"successor{successor.participant['type'].title()}Id": successor.id} if successor else {}
    return ok(team.admin.post(f"/agents/{bot.id}/retire", **named))["notHandedOver"]


def set_policy(team, *stages, rule=()):
    rules = [{"name": "Money", "labels": ["money"], "stages": rule}] if rule else []
    ok(team.admin.send("PATCH", team.url, {"defaultExecutionPolicy": {"stages": stages}, "reviewRules": rules}))


def listed(team):
    company = Company.objects.get(id=team.company.id)
    stages = [*company.default_policy["stages"], *(each for rule in company.review_rules for each in rule["stages"])]
    return [[seat["agentId"] or seat["userId"] for seat in each["participants"]] for each in stages]


def test_a_retired_agent_is_gone_for_good(team):
    issue = team.issue()
    run = team.dev.take(issue)
    Source(team).map(team.dev, 30)
    assert refused(team.member().post(f"/agents/{team.dev.id}/retire")) == "forbidden"
    assert retire(team, team.dev) == []
    assert run.row.status == "cancelled" and refused(team.dev.send("GET", "/me")) == "unauthenticated"
    assert not ForgeIdentity.objects.filter(owner_agent=team.dev.id)
    assert team.admin.get("/agents/dev")["retiredAt"]
    for reply in (
        team.admin.post("/agents/dev/resume"),
        team.admin.post("/agents/dev/keys"),
        team.admin.send("PUT", f"{team.url}/team", {"agents": [{"id": team.dev.id, "name": "Dev"}]}),
    ):
        assert "is retired" in reply.json()["error"]
    assert refused(team.admin.edit(team.issue(assigneeAgentId=None), assigneeAgentId=team.dev.id)) == "not_found"
    assert refused(team.admin.send("PATCH", "/agents/qa", {"reportsTo": team.dev.id})) == "not_found"
    assert refused(team.admin.edit(issue, executionPolicy={"stages": [stage(team.dev)]})) == "invalid_policy"
    sweep()
    assert team.wait(issue) == ("agent_paused", team.admin.id)


def test_the_page_shows_what_names_it_and_the_successor_gets_it_all(team, admin):
    heir, person, report = team.bot("Heir"), team.member(), team.bot("Junior", manager=team.qa)
    set_policy(team, stage(team.qa), rule=[stage(person, team.qa, approvalsNeeded=2)])
    pending, later = team.review(title="Pending"), team.review(stage(person), stage(team.qa), title="Later")
    work = team.issue(stage(person), assigneeAgentId=team.qa.id, title="Work")
    passed = team.review(stage(team.qa), stage(person), title="Passed")
    ok(team.qa.run().approve(passed))
    reviewing, _ = team.qa.take(pending), team.qa.take(work)
    Source(team).map(team.qa, 3077)
    assert all(title in admin.open(at("agent", team.qa.id)) for title in ("Pending", "Work"))
    page = admin.open(at("agent", team.qa.id, "retire"))
    for named in "Stage 1 of the default policy", "of the rule “Money”", "Pending", "Later", "Work", "Junior", "3077":
        assert named in page

    done = page.send(successor=f"agent:{heir.id}")
    assert "Qa is retired" in done and "Not handed over" not in done and "Name a successor" not in done
    assert listed(team) == [[heir.id], [person.id, heir.id]]
    assert str(Agent.objects.get(id=report.id).reports_to_id) == heir.id
    assert outcome(reviewing.approve(pending)) != "ok" and where(team, passed) == "review"
    check_promise_7(team, [team.admin, person], [team.dev, heir])
    ok(person.approve(later))
    assert [team.wait(issue) for issue in (pending, later, work)] == [("offered", heir.id)] * 3
    assert team.pinned(passed) == person.id and ok(heir.run().approve(pending))


def test_with_no_successor_no_quorum_is_lowered_and_nothing_stalls(team, admin):
    spare, heir = team.bot(), team.bot("Heir")
    set_policy(team, stage(team.qa, spare), stage(team.qa, spare, approvalsNeeded=2), rule=[stage(team.qa)])
    issue = team.review()
    assert [each.partition(":")[0] for each in retire(team, team.qa)] == [
        "Stage 2 of the default policy",
        "Stage 1 of the rule “Money”",
    ]
    assert listed(team) == [[spare.id], [team.qa.id, spare.id], [team.qa.id]]
    sweep()
    assert check_promise_7(team, [team.admin], []) == {"escalated"}
    assert "Gone, and still named" in admin.open(at("company", team.company.id))

    form = admin.open(at("company", team.company.id, f"successor-{team.qa.id}"))
    assert "Some things still name Qa" in form.send(successor=f"agent:{spare.id}")
    assert listed(team)[1:] == [[team.qa.id, spare.id], [spare.id]] and team.pinned(issue) == spare.id
    assert "Nothing names Qa any longer" in form.send(successor=f"agent:{heir.id}")
    assert "Gone, and still named" not in admin.open(at("company", team.company.id))


def test_a_successor_never_reviews_their_own_work(team):
    person = team.member()
    pending, later = team.review(), team.review(stage(person), stage(team.qa))
    unstarted, theirs = team.issue(stage(team.qa)), team.issue(stage(team.dev), assigneeAgentId=team.qa.id)
    left = retire(team, team.qa, team.dev)
    assert [each.partition(":")[0] for each in left] == [
        team.row(issue).identifier for issue in (pending, later, unstarted, theirs)
    ]
    ok(person.approve(later))
    sweep()
    assert {team.pinned(pending), team.pinned(later)} == {team.admin.id}
    assert refused(team.dev.run().approve(later)) == "self_review"
    check_promise_7(team, [team.admin, person], [team.dev])


def test_an_escalation_for_another_cause_stays_with_its_person(team):
    issue = team.review()
    Issue.objects.update(deadline_at=A_MOMENT_AGO)
    sweep()
    assert retire(team, team.qa, team.bot()) == [] and team.wait(issue) == ("escalated", team.admin.id)


def test_whoever_set_the_revision_gets_no_seat(team):
    reviser, issue = team.member(), team.review()
    ok(reviser.edit(issue, revision="b" * 40))
    assert "has a hand in this work" in retire(team, team.qa, reviser)[0]
    assert refused(reviser.approve(issue)) == "self_review"


def test_a_seat_that_has_voted_does_not_vote_again(team):
    second, heir = team.bot(), team.bot()
    issue = team.review(stage(team.qa, second, approvalsNeeded=2))
    ok(team.qa.run().approve(issue))
    assert "would count twice" in retire(team, team.qa, heir)[0]
    assert refused(heir.run().approve(issue)) == "not_a_decider"


def test_a_held_issue_and_a_merge_that_only_an_agent_does_are_reported(team):
    merge = stage(team.qa, type="merge")
    set_policy(team, stage(team.admin), merge)
    team.issue()
    ok(team.admin.post(f"/issues/{team.issue(stage(team.qa))}/tree-holds", mode="pause"))
    policy, merging, held = retire(team, team.qa, team.member())
    assert "cannot fill that seat" in policy and "in a merge stage" in merging and "on hold" in held


def test_reports_close_no_cycle(team):
    boss = team.bot(manager=team.qa)
    middle, other = team.bot(manager=boss), team.bot(manager=boss)
    heir = team.bot(manager=middle)
    retire(team, boss, heir)
    managers = [team.admin.get(f"/agents/{each.id}")["reportsTo"] for each in (middle, other, heir)]
    assert managers == [team.qa.id, heir.id, middle.id]


def test_an_unfit_successor_changes_nothing(team, root):
    paused, leaver = team.bot(status="paused"), team.member()
    unfit = {paused.id: "no_eligible_participant", team.qa.id: "invalid_request", Team().qa.id: "not_found"}
    assert {id: refused(team.admin.post("/agents/qa/retire", successorAgentId=id)) for id in unfit} == unfit
    url = f"{team.url}/members/{leaver.id}/remove"
    assert refused(team.admin.post(url, successorAgentId=team.qa.id)) == "invalid_request"
    assert refused(team.admin.post(url, successorUserId=team.member("viewer").id)) == "not_found"
    assert refused(root.post(url, successorUserId=team.admin.id)) == "not_found"
    assert leaver.get("/me") and team.qa.get("/me")


@pytest.mark.parametrize("at_once", [True, False])
def test_a_person_is_succeeded_as_they_leave_or_later(team, admin, root, at_once):
    leaver, heir = team.member(), team.member()
    set_policy(team, stage(leaver, type="approval"))
    pending = team.review(stage(leaver), title="Secret plan")
    own = team.issue(stage(team.qa), by=team.admin, assigneeAgentId=None, assigneeUserId=leaver.id)
    ok(team.admin.edit(own, responsibleUserId=leaver.id))
    url = at("membership", leaver.membership.id, "remove")
    form = admin.open(url)
    assert "Secret plan" in form and "Secret plan" not in Visitor(root).open(url)
    if not at_once:
        assert "Not handed over: Stage 1 of the default policy" in form.send()
        sweep()
        form = admin.open(at("company", team.company.id, f"successor-{leaver.id}"))
    assert "Not handed over" not in form.send(successor=f"user:{heir.id}")
    assert listed(team) == [[heir.id]] and team.pinned(pending) == heir.id
    assert team.read(own)["assigneeUserId"] == team.read(own)["responsibleUserId"] == heir.id
    assert admin.open(at("company", team.company.id, f"successor-{heir.id}")).status == 404
    assert "Gone, and still named" not in admin.open(at("company", team.company.id))


def test_a_retired_authors_check_result_still_does_not_count(team, settings):
    settings.BATON_ALLOWED_OUTBOUND_HOSTS = ["127.0.0.1"]
    with Forge(team) as forge:
        forge.source.map(team.dev, 30)
        issue = forge.submitted(CHECK, stage(team.qa)).issue
        retire(team, team.dev)
        forge.check("success", sender=30)
        assert where(team, issue) == "check"


@pytest.mark.parametrize("action", ["keys", "resume"])
def test_nothing_slips_in_during_a_retirement(racing_team, action):
    team = racing_team
    _, late = overlapping(
        lambda: retire_agent(team.admin.actor, team.qa.agent), lambda: team.admin.post(f"/agents/qa/{action}")
    )
    assert refused(late) == "status_mismatch"
