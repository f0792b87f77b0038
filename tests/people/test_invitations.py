from datetime import timedelta

import pytest
from django.db.models.functions import Now

from reviews import limits
from reviews.actions import invitations
from reviews.models import Membership, Person
from reviews.models.logins import Invitation
from reviews.refusals import Refusal
from tests.cast import Team, ok, overlapping, refused
from tests.desk.visitors import Page, Visitor, at
from tests.people.support import Stranger, choose, invitation, is_in, local, send_mail

GONE = "used, withdrawn or expired"


def test_a_link_lets_one_newcomer_in(team, admin, root):
    link, newcomer = invitation(admin, team, role="viewer"), Stranger()
    page = newcomer.open(link)
    assert f"Join {team.company}" in page
    assert "too short" in choose(page, "a", username="ada")
    assert "valid username" in choose(page, username="a b")
    assert "That username is taken" in choose(page, username=team.admin.person.username.upper())
    assert "You are now in" in choose(page, username="ada", email="ada@example.com") and is_in(newcomer)
    member = Membership.objects.get(user__username="ada")
    assert (member.company, member.role, member.user.email) == (team.company, "viewer", "ada@example.com")
    assert GONE in Stranger().post(link, username="second") and GONE in Stranger().open(f"{link}x")
    # Its holder chose the name, so it may not be the Ada whom an instance admin means.
    assert refused(root.post(f"{Team().url}/members", username="ada")) == "invalid_request"


def test_an_invitation_to_somebodys_address_gives_no_hold_on_their_login(team, admin):
    other = Team().admin
    link = invitation(admin, team, email=other.person.email)
    assert Stranger().post(link, **{"as": other.id}).status == 200
    assert "Join as" in admin.open(link) and "already in this company" in admin.post(link, **{"as": team.admin.id})
    assert not team.company.memberships.filter(user=other.person)
    assert "You are now in" in Visitor(other).post(link, **{"as": other.id})
    assert len(other.get("/companies")) == 2


@pytest.mark.parametrize("cause", ["withdrawn", "expired", "demoted", "removed"])
def test_it_ends(team, admin, cause):
    maker = team.member("admin")
    link, url = invitation(Visitor(maker), team), f"{team.url}/members/{maker.id}"
    page = Stranger().open(link)
    if cause == "withdrawn":
        form = admin.open(at("company", team.company.id, f"withdraw-{Invitation.objects.get().id}"))
        assert "is withdrawn" in form.send() and "already been accepted or withdrawn" in form.send()
    elif cause == "expired":
        Invitation.objects.update(expires_at=Now() - timedelta(seconds=1))
    else:
        ok(team.admin.send("PATCH", url, {"role": "member"}) if cause == "demoted" else team.admin.send("DELETE", url))
    assert GONE in choose(page, username="ada") and not Person.objects.filter(username="ada")


def test_it_is_for_admins_to_make_see_and_withdraw(team, admin, monkeypatch):
    invitation(admin, team, email="ada@example.com")
    company, withdraw = at("company", team.company.id), f"withdraw-{Invitation.objects.get().id}/"
    member, other = Visitor(team.member()), Team()
    assert "ada@example.com" in admin.open(company) and "ada@example.com" not in member.open(company)
    assert member.post(f"{company}invite/", role="admin").status == member.post(company + withdraw).status == 403
    assert Visitor(other.admin).post(at("company", other.company.id) + withdraw).status == 404
    monkeypatch.setattr(limits, "INVITATIONS_A_DAY", 1)
    assert admin.open(at("membership", "invite")).send().status == 429


def test_it_is_mailed_once_and_its_link_ignores_the_host_header(team, admin, outbox):
    team.company.name = "Zürich\r\nBcc: other@example.com"
    team.company.save()
    url, fields = at("company", team.company.id, "invite"), {"role": "member", "email": "ada@example.com"}
    page = Page(admin.client, admin.client.post(url, fields, HTTP_HOST="evil.example.com", follow=True), url)
    send_mail(), send_mail()
    (message,) = outbox
    assert message.recipients() == ["ada@example.com"] and message.body.split()[-1] == page.secrets[0]
    assert "Join Zürich" in Stranger().open(local(page.secrets[0]))
    assert "Mailed" in admin.open(at("company", team.company.id))


def test_two_who_race_for_one_invitation(racing_team):
    token = invitations.token_of(invitations.invite(racing_team.admin.actor, racing_team.company, role="member"))
    first, second = Team().admin.person, Team().admin.person
    with pytest.raises(Refusal, match=GONE):
        overlapping(lambda: invitations.accept(token, first), lambda: invitations.accept(token, second))
    assert racing_team.company.memberships.count() == 2
