"""Removal, deactivation and coming back."""

import pytest

from reviews.actions.companies import remove_member
from reviews.actions.departures import deactivate_login
from reviews.actions.keys import create_person_key
from reviews.core import events
from reviews.models import ApiKey, Membership, Person
from reviews.models.forges import ForgeIdentity
from reviews.refusals import Refusal
from tests.cast import Team, ok, outcome, overlapping, refused
from tests.desk.visitors import Visitor, at
from tests.migrating import migrate_again
from tests.people.support import NEW, Stranger, also_in, is_in, with_password
from tests.webhooks.wiring import Source


def remove(team, member):
    return team.admin.send("DELETE", f"{team.url}/members/{member.id}")


def test_removal_from_the_last_company_ends_everything_for_good(team, root):
    leaver = with_password(team.member())
    name, session, idle_session = leaver.person.username, Visitor(leaver), Visitor(leaver)
    Source(team).map(leaver, 30)
    leaver.person.sign_ons.create(issuer="https://id.example.com", subject="1")
    ok(remove(team, leaver))
    assert not is_in(session) and refused(leaver.send("GET", "/me")) == "unauthenticated"
    assert "is deactivated" in Visitor(root).post(at("person", leaver.id, "key"), name="more")

    for fields in {}, {"password": NEW}:
        assert "is deactivated" in root.post(f"{team.url}/members", username=name, **fields).json()["error"]
    assert ok(root.post(f"{team.url}/members", username=name, existingLogin=True))["userId"] == leaver.id
    assert not is_in(idle_session) and refused(leaver.send("GET", "/me")) == "unauthenticated"
    assert not ForgeIdentity.objects.filter(owner_user=leaver.id) and not leaver.person.sign_ons.exists()
    assert "correct username and password" in Stranger().log_in(name)


def test_removal_from_one_company_leaves_the_others(team, root):
    leaver, other = with_password(team.member()), Team()
    also_in(other, leaver)
    Source(team).map(leaver, 30), Source(other).map(leaver, 30)
    session, issue = Visitor(leaver), team.issue()
    ok(remove(team, leaver))
    assert [each["id"] for each in leaver.get("/companies")] == [str(other.company.id)]
    assert is_in(session) and session.open(at("issue", issue)).status == 404
    assert ForgeIdentity.objects.get(owner_user=leaver.id).source.company == other.company

    again = {"username": leaver.person.username}
    assert "was removed from this company" in root.post(f"{team.url}/members", **again).json()["error"]
    assert session.open(at("issue", issue)).status == 404
    ok(root.post(f"{team.url}/members", **again, existingLogin=True))


def test_the_desk_reuses_a_login_only_when_told_to(team, root):
    leaver, elsewhere = team.member(), Team().admin
    ok(remove(team, leaver))
    form = Visitor(root).open(f"{at('membership', 'add')}?company={team.company.id}")
    assert "exists already" in form.send(username=elsewhere.person.username)
    assert "keeps its password" in form.send(username=elsewhere.person.username, password=NEW, existing_login="on")
    assert "is deactivated" in form.send(username=leaver.person.username, password=NEW)
    assert team.company.memberships.count() == 1
    assert "is now in" in form.send(username=leaver.person.username, password=NEW, existing_login="on")
    assert Stranger().log_in(leaver.person.username, NEW).url == "/admin/"


def test_deactivation_ends_sessions_whoever_switches_the_login_on_again(team):
    leaver = with_password(team.member())
    session = Visitor(leaver)
    ok(remove(team, leaver))
    Person.objects.filter(id=leaver.id).update(is_active=True)
    assert not is_in(session)


def test_a_login_that_was_switched_off_by_hand_brings_nothing_back(team, root):
    leaver = team.member()
    session = Visitor(leaver)
    Person.objects.filter(id=leaver.id).update(is_active=False)
    ok(root.post(f"{Team().url}/members", username=leaver.person.username, existingLogin=True))
    assert not is_in(session) and refused(leaver.send("GET", "/me")) == "unauthenticated"


def test_an_instance_admin_deactivates_a_login_everywhere(team, root):
    leaver, other = team.member(is_superuser=True), Team()
    also_in(other, leaver, "admin")
    ok(remove(other, other.admin))
    url, session = f"{team.url}/members/{leaver.id}/deactivate", Visitor(leaver)
    assert refused(team.admin.post(url)) == refused(leaver.post(url)) == "forbidden"
    assert f"{other.company}: A company needs an admin" in root.post(url).json()["error"]
    assert is_in(session) and len(leaver.get("/companies")) == 2
    other.member("admin")
    assert "is deactivated" in Visitor(root).open(at("person", leaver.id, "deactivate")).send()
    assert not is_in(session) and not Membership.objects.filter(user=leaver.id)
    assert not Person.objects.get(id=leaver.id).is_superuser


def test_an_instance_admin_keeps_their_login_without_a_company(team):
    operator = team.member(is_superuser=True)
    ok(remove(team, operator))
    assert operator.get("/companies") == []


def test_a_key_that_is_made_during_a_removal_does_not_outlive_it(racing_team):
    team, leaver = racing_team, racing_team.member()
    actor = leaver.actor
    overlapping(lambda: create_person_key(actor, leaver.person, name="early"), lambda: ok(remove(team, leaver)))
    late = team.member()
    _, reply = overlapping(
        lambda: remove_member(team.admin.actor, late.membership),
        lambda: late.post(f"{team.url}/members/{late.id}/keys"),
    )
    assert outcome(reply) == "forbidden"
    assert not ApiKey.objects.filter(owner_user__in=[leaver.id, late.id], revoked_at=None)


def test_two_instance_admins_cannot_deactivate_each_other(racing_team):
    first, second = (racing_team.member(is_superuser=True) for _ in range(2))
    actor = second.actor
    with pytest.raises(Refusal, match="is deactivated"):
        overlapping(lambda: deactivate_login(first.actor, second.person), lambda: deactivate_login(actor, first.person))


def test_an_upgrade_deactivates_those_who_had_left_their_last_company(team):
    leaver, moved, operator, untouched = team.member(), team.member(), team.member(is_superuser=True), team.member()
    also_in(Team(), moved)
    for each in leaver, moved, operator:
        events.record(team.admin.actor, "member.removed", team.company, userId=each.person.id)
    Membership.objects.filter(company=team.company, role="member").delete()
    migrate_again("0016")
    everyone = leaver, moved, operator, untouched
    assert [outcome(each.send("GET", "/me")) for each in everyone] == ["unauthenticated", "ok", "ok", "ok"]
    assert not Person.objects.get(id=leaver.id).has_usable_password() and leaver.person.keys.get().revoked_at
