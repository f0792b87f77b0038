from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviews.models import Membership
from reviews.queries import board
from tests.cast import Team, ok, stage
from tests.desk.visitors import fill
from tests.factories import MembershipFactory

BOARD = "/admin/board/"


def columns(page):
    return {each["column"].name: each for each in page.response.context["columns"]}


def cards(page):
    return {name: [str(card.issue.id) for card in each["cards"]] for name, each in columns(page).items()}


def test_each_open_issue_is_in_the_column_of_its_stage_and_says_whom_it_waits_for(team, admin):
    todo, pooled, backlog = team.issue(), team.issue(assigneeAgentId=None), team.issue(status="backlog")
    team.dev.take(taken := team.issue())
    ok(team.dev.take(asked := team.issue()).ask(asked))
    blocked = team.issue(status="blocked", blockedByIssueIds=[todo])
    review, approval = team.review(), team.review(stage(team.qa), stage(team.admin, type="approval"))
    check = team.review(stage(team.qa, type="check"), revision="r1")
    for issue in (approval, team.review()):
        ok(team.qa.run().approve(issue))
    page, me = admin.open(BOARD), team.admin.person.username
    assert list(cards(page).items()) == [
        ("todo", [todo, pooled]),
        ("in_progress", [asked, taken]),
        ("blocked", [blocked]),
        ("check", [check]),
        ("review", [review]),
        ("approval", [approval]),
        ("backlog", [backlog]),
    ]
    for issue, words in {
        todo: "Dev It is on offer",
        pooled: "Any agent It is on offer",
        taken: "Dev A run holds it",
        asked: f"{me} (you) A question waits for an answer",
        blocked: f"{team.row(todo).identifier} It waits for its blockers",
        review: "Qa It is on offer",
        approval: f"{me} (you) It waits for a decision",
    }.items():
        assert f"{team.row(issue)} Waits for {words}" in page


def test_a_column_is_bounded_and_its_link_leads_to_all_of_it(team, admin, monkeypatch):
    monkeypatch.setattr(board, "SHOWN", 2)
    reviews = [team.review(priority=priority) for priority in ("low", "medium", "critical")]
    approval = team.review(stage(team.qa, type="approval"))
    page = admin.open(BOARD)
    assert cards(page)["review"] == [reviews[2], reviews[1]] and page.text.count("See all") == 1 and "See all 3" in page
    rest = admin.open(columns(page)["review"]["url"])
    assert {str(issue.id) for issue in rest.response.context["page"]} == set(reviews)

    monkeypatch.setattr(board, "WINDOW", 2)
    page = admin.open(BOARD)
    assert "Review 2+" in page and "Approval 0+ Of the 2 oldest with this status. See all" in page and "Todo 0 " in page
    assert str(team.row(approval)) in admin.open(columns(page)["approval"]["url"])


def test_the_board_shows_one_of_the_persons_own_companies(team, admin):
    second, foreign = Team(), Team()
    MembershipFactory(company=second.company, user=team.admin.person)
    ours, also_ours, _ = (each.issue() for each in (team, second, foreign))
    assert cards(admin.open(BOARD))["todo"] == [ours]
    assert cards(admin.open(f"{BOARD}?company={second.company.id}"))["todo"] == [also_ours]
    for asked in (foreign.company.id, "x"):
        assert admin.open(f"{BOARD}?company={asked}").status == 404
    Membership.objects.filter(user=team.admin.person).delete()
    assert "You are in no company yet" in admin.open(BOARD)


def test_the_number_of_queries_is_fixed(team, admin):
    def count():
        with CaptureQueriesContext(connection) as queries:
            assert admin.open(BOARD).status == 200
        return len(queries)

    team.review()
    few = count()
    fill(team)
    assert count() == few == 10
