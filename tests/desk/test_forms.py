from functools import partial

import pytest

from reviews.actions.sweep import sweep
from reviews.models import Agent, ApiKey, Company, Event, Issue, Membership, Person, Recovery
from tests.cast import Caller, Team, ok, overlapping, refused, stage
from tests.desk.visitors import Visitor, at


def stage_row(number, *members, **fields):
    participants = [f"{member.participant['type']}:{member.id}" for member in members]
    row = {"type": "review", "approvals_needed": 1, "unit": 3600, "ORDER": number + 1, "participants": participants}
    return {f"stage-{number}-{name}": value for name, value in (row | fields).items()} | {
        "stage-TOTAL_FORMS": number + 1
    }


def test_filing_an_issue_with_stages_a_parent_and_blockers(team, admin):
    earlier = team.row(team.issue())
    page = admin.open(at("issue", "add")).send(
        title="New",
        parent=earlier.identifier.lower(),
        blocked_by=f"{team.row(team.issue()).identifier},",
        assignee=f"agent:{team.dev.id}",
        **stage_row(0, team.qa, team.admin, deadline=2),
    )
    filed = team.read(Issue.objects.get(title="New").id)
    assert "is filed" in page and filed["parentId"] == str(earlier.id) and len(filed["blockedBy"]) == 1
    (terms,) = filed["executionPolicy"]["stages"]
    assert [seat["type"] for seat in terms["participants"]] == ["agent", "user"] and terms["deadlineSeconds"] == 7200


def test_an_issue_of_another_company_cannot_be_named(team, admin):
    other = Team()
    foreign = other.row(other.issue()).identifier
    page = admin.open(at("issue", "add"))
    assert f"This company has no issue {foreign}" in page.send(title="New", parent=foreign)
    assert page.send(title="New", assignee=f"agent:{other.dev.id}").status == 400


def test_no_form_gets_around_the_stages(team, admin):
    admin.open(at("company", team.company.id, "policy")).send(**stage_row(0, team.qa))
    admin.open(at("issue", "add")).send(title="Born done", status="done")
    born = Issue.objects.get(title="Born done")
    assert born.status == "in_review"
    assert "Nobody votes on their own work" in admin.open(at("issue", born.id, "change")).send(
        status="done", comment="x"
    )
    issue = team.issue()
    admin.open(at("issue", issue, "change")).send(status="done")
    assert team.row(issue).status == "in_review"


def test_a_stale_edit_form_sends_only_what_was_changed(team, admin):
    issue = team.issue(title="Two\nlines ", description="\nOne\nTwo\r\n")
    page = admin.open(at("issue", issue, "change"))
    assert "Nothing was changed" in page.send()
    ok(team.admin.edit(issue, description="Theirs", title="Their title"))
    team.dev.take(issue)
    assert "Saved" in page.send(priority="high")
    row = team.row(issue)
    assert (row.priority, row.description, row.title, row.status) == ("high", "Theirs", "Their title", "in_progress")


def test_a_status_chosen_before_the_review_opened_does_not_decide_it(team, admin):
    issue = team.issue(stage(team.qa))
    page = admin.open(at("issue", issue, "change"))
    ok(team.dev.run().submit(issue))
    told = page.send(status="done", comment="My long reason")
    assert told.status == 409 and told.fields["comment"] == "My long reason" and team.decisions(issue) == []


def test_a_policy_survives_its_form_and_a_stale_one_is_refused(team, admin):
    issue = team.issue(stage(team.qa, team.admin, deadlineSeconds=100, standIns=False), stage(team.admin))
    page = admin.open(at("issue", issue, "policy"))
    assert "Nothing was changed" in page.send()
    first, second = team.read(issue)["executionPolicy"]["stages"]
    assert "The stages are saved" in page.send(**{"stage-0-ORDER": 3})
    assert team.read(issue)["executionPolicy"]["stages"] == [second, first]
    assert "Nothing was changed" in page.send()
    assert "Someone changed these stages" in page.send(**{"stage-0-DELETE": "on"})
    assert team.read(issue)["executionPolicy"]["stages"] == [second, first]


def test_a_member_adds_stages_but_removes_none(team):
    issue = team.issue(stage(team.qa))
    page = Visitor(team.member()).open(at("issue", issue, "policy"))
    assert "Only an admin removes" in page.send(**{"stage-0-DELETE": "on"})
    assert "needs 2 approval(s) but has 1" in page.send(**stage_row(1, team.admin, approvals_needed=2))
    assert "The stages are saved" in page.send(**stage_row(1, team.admin))


def test_an_agent_is_edited_paused_and_resumed(team, admin):
    page = admin.open(at("agent", team.dev.id, "change"))
    assert "cannot report to itself" in page.send(reports_to=f"agent:{team.dev.id}")
    Agent.objects.filter(id=team.dev.id).update(name="Renamed")
    page.send(reports_to=f"agent:{team.qa.id}")
    agent = Agent.objects.get(id=team.dev.id)
    assert (agent.name, agent.reports_to) == ("Renamed", team.qa.agent)
    run = team.dev.run()
    assert "Resume agent" in admin.open(at("agent", agent.id, "pause")).send() and run.row.status == "cancelled"
    assert "Pause agent" in admin.open(at("agent", agent.id, "resume")).send()


@pytest.mark.parametrize("kind", ["agent", "person"])
def test_a_key_is_shown_once_and_can_be_revoked(team, admin, kind):
    owner = team.dev.id if kind == "agent" else team.admin.id
    page = admin.open(at(kind, owner, "key")).send(name="Laptop")
    token, key = page.secrets[0], ApiKey.objects.get(name="Laptop")
    assert "no-store" in page.response["Cache-Control"] and Caller(token).get("/me")
    assert all(token not in admin.open(url).html for url in (at(kind, owner), at("apikey", key.id), at("apikey")))
    admin.open(at("apikey", key.id, "revoke")).send()
    assert refused(Caller(token).send("GET", "/me")) == "unauthenticated"


def test_a_cancelled_run_leaves_a_recovery_to_confirm(team, admin):
    careful = team.bot(on_lost_run="confirm")
    issue = team.issue(assigneeAgentId=careful.id)
    run = careful.take(issue)
    assert "has been asked to stop" in admin.open(at("run", run.id, "cancel")).send(grace_seconds=60)
    admin.open(at("run", run.id, "cancel")).send()
    sweep()
    confirm = at("recovery", Recovery.objects.get().id, "confirm")
    assert "Only the recovery's owner" in Visitor(team.member()).open(at("issue", issue))
    assert refused(careful.run().checkout(issue)) == "needs_recovery"
    assert admin.open(f"{confirm}?next={at('issue', issue)}").send().url == at("issue", issue)
    ok(careful.run().checkout(issue))


def test_an_instance_admin_adds_companies_and_members(team, admin):
    assert "Only an instance admin may add a member" in admin.open(at("membership"))
    root = Visitor(Team().member(is_superuser=True))
    root.open(at("company", "add")).send(name="Second", issue_prefix="sec")
    assert Company.objects.get(name="Second").issue_prefix == "SEC"
    assert "In which company?" in root.open(at("membership", "add"))
    page = root.open(f"{at('membership', 'add')}?company={team.company.id}")
    assert "too short" in page.send(username="newcomer", password="a")
    page.send(username="newcomer", password="a long enough password")
    member = Membership.objects.get(user__username="newcomer", company=team.company)
    assert member.user.check_password("a long enough password")
    admin.open(at("membership", member.id, "change")).send(role="viewer")
    assert Membership.objects.get(id=member.id).role == "viewer"
    assert "is no longer in" in admin.open(at("membership", member.id, "remove")).send()
    assert "A company needs an admin" in admin.open(at("membership", team.admin.membership.id, "remove")).send()


def test_people_change_their_own_login_and_an_instance_admin_anyones(team, admin):
    member, root = team.member("viewer"), team.member(is_superuser=True)
    for each in (member, root):
        each.person.set_password("the old password")
        each.person.save()
    visitor, elsewhere, url = Visitor(member), Visitor(member), at("person", member.id, "password")
    email = visitor.open(at("person", member.id, "email"))
    assert "That is not your current password" in email.send(email="new@example.com", current="a guess")
    assert email.send(email="new@example.com").status == 400
    email.send(email="new@example.com", current="the old password")
    assert Person.objects.get(id=member.id).email == "new@example.com"
    new = {"password": "something much better", "again": "something much better"}
    assert "That is not your current password" in visitor.open(url).send(current="a guess", **new)
    assert "The two passwords differ" in visitor.open(url).send(current="the old password", **new | {"again": "x"})
    assert "The password is changed" in visitor.open(url).send(current="the old password", **new)
    assert "Log in" in elsewhere.open("/admin/") and "Waiting for you" in visitor.open("/admin/")
    assert admin.open(url).status == 404
    Visitor(root).open(url).send(current="the old password", password="set by an admin", again="set by an admin")
    assert Person.objects.get(id=member.id).check_password("set by an admin")
    assert Event.objects.filter(action="member.password_changed").count() == 2


def test_a_limit_on_rounds_is_kept_with_the_default_stages(team, admin):
    admin.open(at("company", team.company.id, "policy")).send(**stage_row(0, team.qa))
    admin.open(at("issue", "add")).send(title="Short leash", max_review_rounds=1)
    policy = team.read(Issue.objects.get(title="Short leash").id)["executionPolicy"]
    assert (policy["maxReviewRounds"], len(policy["stages"])) == (1, 1)


@pytest.mark.parametrize("kind", ["issue", "company"])
def test_of_two_edits_to_stages_at_one_moment_the_second_is_refused(racing_team, kind):
    team = racing_team
    url = at(kind, team.issue() if kind == "issue" else team.company.id, "policy")
    edits = [partial(Visitor(team.admin).open(url).send, **stage_row(0, who)) for who in (team.qa, team.admin)]
    first, second = overlapping(*edits)
    assert "saved" in first and "Someone changed these stages" in second


def test_an_agents_form_replaces_no_edit_unseen_either(team, admin):
    form = admin.open(at("agent", team.dev.id, "change"))
    ok(team.admin.send("PATCH", f"/agents/{team.dev.id}", {"name": "Theirs", "onLostRun": "confirm"}))
    told = form.send(name="Mine")
    assert told.status == 409 and "Name is now Theirs" in told
    assert "Saved." in told.send()
    team.dev.agent.refresh_from_db()
    assert (team.dev.agent.name, team.dev.agent.on_lost_run) == ("Mine", "confirm")
