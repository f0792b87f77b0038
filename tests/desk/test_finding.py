"""The menu, filters, searches and "See all", and what a run's page tells."""

import re
from html import unescape

import pytest
from django.test import Client

from reviews.actions.sweep import sweep
from reviews.models import Question, Run
from reviews.queries import queue
from tests.cast import A_MOMENT_AGO, Team, ok, stage
from tests.desk.visitors import Visitor, at
from tests.factories import MembershipFactory
from tracker.admin import base, listing
from tracker.admin.site import site


def listed(page):
    return [str(row.id) for row in page.response.context["page"]]


def links(page, words):
    return [unescape(url) for url in re.findall(f'href="([^"]*)">{words}<', page.html)]


@pytest.fixture
def second(team):
    """Another company that the team's admin is in."""
    other = Team()
    MembershipFactory(company=other.company, user=team.admin.person)
    return other


def test_every_list_is_in_the_menu_or_one_step_behind_it_with_a_line(team, admin):
    home, *directories = (admin.open(f"/admin/{name}") for name in ("", "history/", "setup/"))
    assert "Queue 0 Board Issues Agents Runs Costs History Set-up" in home
    entries = [each for page in directories for group in page.response.context["groups"].values() for each in group]
    assert all(entry.about for entry in entries)
    reached = [entry.url for entry in entries] + [at(name) for name in ("issue", "agent", "run")]
    assert sorted(reached) == sorted(at(model._meta.model_name) for model in site._registry)
    for url, entry in {at("apikey"): "Set-up", at("event"): "History", at("agent", team.dev.id): "Agents"}.items():
        assert re.findall('aria-current="page">([^<]*)', admin.open(url).html) == [entry]
    page = Visitor(team.member()).open("/admin/setup/")
    assert "Members" in page and "Webhook" not in page


def test_a_list_that_the_menu_does_not_place_is_under_set_up(admin, monkeypatch):
    class QuestionAdmin(base.DeskAdmin):
        about = "What agents have asked."

    monkeypatch.setitem(site._registry, Question, QuestionAdmin(Question, site))
    monkeypatch.setattr("tracker.admin.cells.list_url", lambda model: at(model._meta.model_name))
    assert "Questions What agents have asked." in admin.open("/admin/setup/")
    assert "Questions" not in admin.open("/admin/history/")


def test_issues_are_filtered_by_assignee(team, admin, second):
    colleague, foreign = team.member(), Team()
    devs, qas, nobodys = (team.issue(assigneeAgentId=id) for id in (team.dev.id, team.qa.id, None))
    mine, theirs = (team.issue(assigneeAgentId=None, assigneeUserId=each.id) for each in (team.admin, colleague))
    foreign.issue()
    for value, wanted in {
        "me": [mine],
        "nobody": [nobodys],
        "people": [theirs, mine],
        "agents": [qas, devs],
        f"user:{colleague.id}": [theirs],
        f"agent:{team.dev.id}": [devs],
        f"agent:{foreign.dev.id}": [],
        "agent:x": [],
    }.items():
        page = admin.open(f"{at('issue')}?assignee={value}")
        assert listed(page) == wanted, value
    assert f"Dev (agent, dev, {second.company.issue_prefix})" in page
    assert foreign.company.name not in page and foreign.admin.person.username not in page.text.split()


@pytest.mark.parametrize("kind", ["issue", "comment"])
def test_a_word_that_looks_like_an_identifier_is_searched_for_and_tells_nothing(team, admin, kind):
    foreign = Team()
    taken = foreign.row(foreign.issue(title="Theirs")).identifier
    words = ("UTF-8", "SHA-256", taken)
    issues = [team.issue(title=f"About {word}") for word in words]
    for issue, word in zip(issues, words, strict=True):
        ok(team.admin.say(issue, f"About {word}"))
    for word in words:
        page = admin.open(f"{at(kind)}?q={word}")
        assert f"About {word}" in page and len(listed(page)) == 1 and "Theirs" not in page
    assert "About UTF-8" in admin.open(f"{at(kind)}?q={team.row(issues[0]).identifier.lower()}")
    exists, absent = foreign.row(foreign.issue()).identifier, f"{foreign.company.issue_prefix}-99"
    pages = [admin.open(f"{at(kind)}?q={word}") for word in (exists, absent)]
    assert pages[0].text == pages[1].text and "Nothing matches" in pages[0]


def test_see_all_in_the_queue_covers_every_company(team, admin, second, monkeypatch):
    monkeypatch.setattr(queue.Panel, "has_more", True)
    second.review(stage(team.admin))
    second.issue(assigneeAgentId=None, assigneeUserId=team.admin.id)
    ok(second.dev.take(asked := second.issue(responsibleUserId=team.admin.id)).ask(asked))
    second.qa.take(second.review()).lapse()
    second.review(stage(absent := second.bot()))
    ok(second.admin.post(f"/agents/{absent.id}/pause"))
    sweep()
    urls = links(admin.open("/admin/"), "See all")
    assert len(urls) >= 6
    for url in urls:
        assert listed(page := admin.open(url)) and page.text.count(second.company.name) > 1, url


def test_a_list_pages_through_several_companies_and_skips_nothing(team, admin, second, monkeypatch):
    monkeypatch.setattr(listing, "PER_PAGE", 2)
    ours = [each.issue() for each in (team, second, team, team, second, team, team)]
    Team().issue()
    seen, urls = [], ["?"]
    while urls:
        seen += listed(page := admin.open(at("issue") + urls[0]))
        urls = links(page, "Next")
    assert sorted(seen) == sorted(ours) and "7 to 7 of 7" in page
    assert listed(admin.open(f"{at('issue')}?company={second.company.id}")) == [ours[4], ours[1]]


def test_every_list_opens_for_someone_in_two_companies(busy, admin):
    def everything():
        return {model: listed(admin.open(at(model._meta.model_name))) for model in large}

    large = [model for model, page in site._registry.items() if page.is_large]
    alone = everything()
    MembershipFactory(user=busy.admin.person, role="admin")
    for model, rows in everything().items():
        assert rows and len(rows) == len(alone[model]) and (len(rows) == 50 or set(rows) == set(alone[model])), model


def test_see_all_on_a_page_leads_to_the_rest_of_that_table_only(team, admin, monkeypatch):
    monkeypatch.setattr(base, "RELATED_ROWS", 2)
    monkeypatch.setattr(listing, "PER_PAGE", 2)
    runs, url = [team.dev.run().id for _ in range(2)], at("agent", team.dev.id)
    team.qa.run()
    assert not links(admin.open(url), "See all")
    runs.append(team.dev.run().id)
    (query,) = links(admin.open(url), "See all")
    first = admin.open(url + query)
    assert listed(first) + listed(admin.open(url + links(first, "Next")[0])) == runs[::-1]
    assert Visitor(Team().admin).open(url + query).status == 404
    assert admin.open(f"{url}{query}&p=x").status == admin.open(f"{url}?all=nothing").status == 200


def test_a_run_names_its_issues_after_it_has_let_go_of_them(team, admin):
    first, last = team.issue(title="First"), team.issue(title="Last")
    run = team.dev.take(first)
    ok(run.release(first))
    ok(run.checkout(last))
    page = admin.open(at("run", run.id))
    assert re.search(f"Holds .*{team.row(last)} .*Worked on .*{team.row(first)} ", page.text)
    assert page.text.count("Last") == 1 and "why-stopped" not in page.html
    assert f"Dev {team.row(last).identifier} Running" in admin.open(at("run"))


def test_a_run_says_why_it_stopped(team, admin):
    def after(stop):
        bot = team.bot()
        run = bot.take(issue := team.issue(assigneeAgentId=bot.id))
        ok(stop(run, issue))
        Run.objects.exclude(cancel_deadline=None).update(cancel_deadline=A_MOMENT_AGO)
        sweep()
        return admin.open(at("run", run.id))

    post, me = team.admin.post, team.admin.person.username
    told = f"It was told to stop when {me}"
    for words, stop in {
        f"{me} cancelled it.": lambda run, _: post(f"{run.url}/cancel"),
        f"{me} asked it to stop.": lambda run, _: post(f"{run.url}/cancel", graceSeconds=60),
        f"{told} paused its agent.": lambda run, _: post(f"/agents/{run.bot.id}/pause"),
        f"{told} revoked the key": lambda run, _: team.admin.send(
            "DELETE", f"/agents/{run.bot.id}/keys/{run.bot.key.id}"
        ),
        f"{told} paused the subtree": lambda _, issue: post(f"/issues/{issue}/tree-holds", mode="pause"),
        f"{told} cancelled the subtree": lambda _, issue: post(f"/issues/{issue}/tree-holds", mode="cancel"),
        "Its own process cancelled it. <b>": lambda run, _: run.finish("cancelled", result={"reason": "<b>"}),
        "Its own process cancelled it. It gave no": lambda run, _: run.finish("cancelled", result=[1]),
    }.items():
        assert words in after(stop)
    (lost := team.dev.run()).lapse()
    assert "no heartbeat came" in admin.open(at("run", lost.id))


@pytest.mark.parametrize(
    ("sent_from", "back_to"),
    [
        ("http://testserver/admin/costs/?by=model", "/admin/costs/%3Fby%3Dmodel"),
        ("http://x//y/admin/", "/admin/board/"),
    ],
)
def test_a_form_sent_without_a_login_leads_back_to_its_page(db, sent_from, back_to):
    assert Client().post("/admin/board/", headers={"Referer": sent_from})["Location"] == f"/admin/login/?next={back_to}"
