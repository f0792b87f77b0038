from datetime import timedelta

from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from reviews.actions.sweep import sweep
from reviews.models import Agent, Membership, Opening
from reviews.queries import figures, queue
from tests.cast import Team, ok, stage
from tests.desk.visitors import Visitor, at, fill
from tests.factories import CompanyFactory, MembershipFactory
from tracker.admin.site import PAGES


def test_the_queue_spans_the_companies_of_the_person_oldest_first(team, admin):
    other = Team()
    MembershipFactory(company=other.company, user=team.admin.person)
    mine = [each.review(stage(team.admin)) for each in (other, team, other)]
    team.review()
    page = admin.open("/admin/")
    assert [str(issue.id) for issue in page.response.context["waiting"].rows] == mine
    assert f"{team.row(mine[0])} {other.company.name} Review, stage 1 of 1" in page
    Membership.objects.filter(company=other.company, user=team.admin.person).delete()
    assert [str(issue.id) for issue in admin.open("/admin/").response.context["waiting"].rows] == [mine[1]]


def test_a_person_who_is_listed_but_not_pinned_sees_the_stage_until_they_vote(team):
    person = team.member()
    issue = team.review(stage(team.qa, person, team.admin, approvalsNeeded=2))
    assert [queue.count_waiting(each.actor) for each in (person, team.admin, team.member())] == [1, 1, 0]
    ok(person.approve(issue))
    assert (person.inbox(), list(team.admin.inbox())) == ({}, [issue])
    ok(team.qa.run().approve(issue))
    assert queue.count_waiting(team.admin.actor) == 0


def test_counts_stop_at_their_cap(team, admin, monkeypatch):
    other = Team()
    MembershipFactory(company=other.company, user=team.admin.person)
    stalled = [each.review() for each in (team, other, team)]
    Agent.objects.update(status="paused")
    sweep()
    monkeypatch.setattr(queue, "CAP", 2)
    found = queue.escalated(team.admin.actor)
    assert [str(issue.id) for issue in found.rows] == stalled[:2] and found.count == 2


def test_an_empty_installation_shows_how_to_add_the_first_agent(team, admin):
    assert "Add the first agent" not in admin.open("/admin/")
    Membership.objects.filter(user=team.admin.person).update(company=CompanyFactory())
    assert "Add the first agent" in admin.open("/admin/")
    page = admin.open(at("agent", "add")).send(name="First")
    assert "First is added" in page and "Add the first agent" not in admin.open("/admin/")


def test_the_sample_data_fills_every_panel(busy, admin):
    shown = admin.open("/admin/").response.context
    assert all(shown[name].count for name in ("waiting", "assigned", "escalated", "recoveries", "runs"))
    assert shown["failures"].subscriptions and shown["failures"].incoming.count
    assert "holds" in admin.open("/admin/")
    charts = admin.open("/admin/charts/").response.context
    assert len(charts["times"]) == 2 and all(bar.percent for bar in charts["statuses"])


def test_the_charts_show_the_median_and_count_only_the_own_company(team, admin):
    for minutes, each in ((10, team), (20, team), (90, team), (500, Team())):
        issue = each.review()
        ok(each.qa.run().approve(issue))
        Opening.objects.filter(issue=issue).update(opened_at=F("closed_at") - timedelta(minutes=minutes))
        each.issue()
    assert figures.time_in_review([team.company.id]) == [figures.TimeInStage("1. Review", timedelta(minutes=20), 3)]
    page = admin.open("/admin/charts/")
    assert "1. Review 3 reviews 20 min" in page and "Todo 3" in page


def test_the_number_of_queries_does_not_follow_the_number_of_rows(busy, admin):
    issue = busy.review()
    ok(busy.admin.say(issue, "One"))
    urls = ["/admin/", "/admin/charts/", at("issue", issue), *(at(model._meta.model_name) for model in PAGES)]

    def counts():
        found = {}
        for url in urls:
            with CaptureQueriesContext(connection) as queries:
                assert admin.open(url).status == 200
            found[url] = len(queries)
        return found

    before = counts()
    Membership.objects.exclude(user=busy.admin.person).delete()
    fill(busy)
    for member in (busy.qa.run(), busy.member()):
        ok(member.say(issue, "More"))
    assert counts() == before
    assert max(before[url] for url in urls[3:]) <= 11


def test_lists_search_filter_and_page(team):
    viewer = Visitor(team.member("viewer"))
    found = team.row(team.issue(title="Slow invoices", priority="high"))
    for _ in range(51):
        team.issue()
    for query in ("q=invoice", "priority=high", "p=2"):
        assert "Slow invoices" in viewer.open(f"{at('issue')}?{query}")
    for query in ("", "q=cache", "priority=low", "priority=unheard-of"):
        assert "Slow invoices" not in viewer.open(f"{at('issue')}?{query}")
    assert viewer.open(f"{at('issue')}?q={found.identifier.lower()}").url == at("issue", found.identifier)
