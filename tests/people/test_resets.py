"""Reset links, by mail and from an admin."""

from datetime import timedelta

import pytest
from django.utils import timezone

from reviews.actions import resets
from reviews.actions.companies import add_member
from reviews.models import Person
from reviews.refusals import Refusal
from tests.cast import Team, ok, outcome, overlapping
from tests.desk.visitors import Visitor, at
from tests.people.support import (
    NEW,
    PASSWORD,
    Stranger,
    also_in,
    choose,
    is_in,
    local,
    reset_link,
    send_mail,
    with_password,
)
from tracker.admin.account.resetting import REQUESTS_AN_HOUR

GONE, FORGOT = "used, expired or no longer valid", "/account/forgot/"


@pytest.fixture
def member(team):
    return with_password(team.member())


def test_a_link_sets_the_password_once_ends_sessions_and_lifts_the_lockout(member, admin, settings):
    name, old_session, owner = member.person.username, Visitor(member), Stranger()
    for _ in range(settings.AXES_FAILURE_LIMIT):
        owner.log_in(name, "wrong")
    assert owner.log_in(name).status == 429
    link = reset_link(admin, member)
    page = owner.open(link)
    assert "too short" in choose(page, "a") and "differ" in page.send(password=NEW, again="x")
    assert Stranger().log_in(name).status == 429
    other_browser = Stranger(REMOTE_ADDR="127.0.0.2")
    assert "The password is changed" in choose(other_browser.open(link)) and is_in(other_browser)
    assert not is_in(old_session) and GONE in choose(page, PASSWORD)
    assert owner.log_in(name, NEW).url == "/admin/"


@pytest.mark.parametrize(("ticked", "key"), [("on", "unauthenticated"), (None, "ok")])
def test_keys_and_single_sign_on_end_unless_the_owner_keeps_them(member, admin, ticked, key):
    member.person.sign_ons.create(issuer="https://id.example.com", subject="1")
    choose(Stranger().open(reset_link(admin, member)), end_others=ticked)
    assert (outcome(member.send("GET", "/me")), member.person.sign_ons.exists()) == (key, not ticked)


def test_a_company_admin_resets_no_login_that_is_used_elsewhere(team, member, admin, root):
    other, operator, url = Team(), team.member(is_superuser=True), at("membership", member.membership.id, "reset")
    also_in(other, member, "viewer")
    for refused in url, at("membership", operator.membership.id, "reset"):
        page = admin.post(refused)
        assert page.status == 403 and "used outside your companies" in page and other.company.name not in page
    assert admin.post(at("membership", team.admin.membership.id, "reset")).status == 403
    assert Visitor(team.member()).post(at("membership", team.member().membership.id, "reset")).status == 403
    assert admin.post(at("person", member.id, "email"), email="mine@example.com").status == 404
    assert "Set a password" in Stranger().open(reset_link(Visitor(root), member))
    also_in(other, team.admin, "admin")
    assert "Set a password" in Stranger().open(reset_link(admin, member))


@pytest.mark.parametrize("cause", ["joined another", "promoted", "maker left", "left", "new address", "old"])
def test_a_link_ends(team, member, cause, settings):
    maker = team.member("admin")
    page, row = Stranger().open(reset_link(Visitor(maker), member)), Person.objects.filter(id=member.id)
    {
        "joined another": lambda: also_in(Team(), member),
        "promoted": lambda: row.update(is_superuser=True),
        "maker left": lambda: ok(team.admin.send("DELETE", f"{team.url}/members/{maker.id}")),
        "left": lambda: ok(team.admin.send("DELETE", f"{team.url}/members/{member.id}")),
        "new address": lambda: row.update(email="new@example.com"),
        "old": lambda: setattr(settings, "PASSWORD_RESET_TIMEOUT", -1),
    }[cause]()
    assert GONE in choose(page) and not row.get().check_password(NEW)


def test_an_admins_link_cannot_pass_for_a_mailed_one_or_anothers(team, member, admin, root):
    link, maker = reset_link(admin, member), team.admin.person.id.hex
    for forged in "", root.person.id.hex:
        assert GONE in Stranger().open(link.replace(maker, forged))
    for odd in "", "a.b.c", "..", "%ff.%C2%B2.-", f"{member.id}..zzzzzzzzzzzzzz-é":
        assert Stranger().open(f"/account/reset/?token={odd}").status == 404


def test_a_link_that_is_used_as_the_person_joins_another_company(racing_team):
    member, other = racing_team.member(), Team()
    token, root = resets.make_link(racing_team.admin.actor, member.person), other.member(is_superuser=True)
    with pytest.raises(Refusal, match=GONE):
        overlapping(
            lambda: add_member(root.actor, other.company, username=member.person.username, role="admin"),
            lambda: resets.reset_password(token, NEW, end_other_ways_in=True),
        )


def test_forgetting_tells_nobody_who_exists(team, member, outbox, django_assert_num_queries):
    without_password, gone = team.member(password="!"), team.member(is_active=False)
    names = member.person.email.upper(), "nobody", without_password.person.username, gone.person.username
    answers = set()
    for name in names:
        with django_assert_num_queries(1):
            answers.add(Stranger(HTTP_HOST="evil.example.com").post(FORGOT, name=name).html)
    send_mail()
    (message,) = outbox
    assert len(answers) == 1 and message.to == [member.person.email]
    also_in(Team(), member)
    assert "The password is changed" in choose(Stranger().open(local(message.body.split()[-1])))


def test_forgetting_is_rate_limited(member, outbox):
    names = [member.person.username, member.person.email] * REQUESTS_AN_HOUR
    statuses = [Stranger().post(FORGOT, name=name).status for name in names[: REQUESTS_AN_HOUR + 1]]
    assert statuses == [200] * REQUESTS_AN_HOUR + [429]
    assert Stranger(REMOTE_ADDR="127.0.0.2").post(FORGOT, name="a").status == 200
    send_mail()
    assert len(outbox) == 1
    Person.objects.update(reset_mailed_at=timezone.now() - timedelta(minutes=6))
    send_mail()
    assert len(outbox) == 2


def test_without_mail_it_says_whom_to_ask(db):
    assert "This server sends no mail. An admin" in Stranger().post(FORGOT, name="ada")
