from datetime import UTC, datetime, timedelta

import pytest

from reviews.actions.retention import prune_runs
from reviews.models import Run
from tests.cast import Team, ok, refused
from tests.costs.spending import allow, days_pass, exhaust, spend
from tests.desk.visitors import Visitor, at

ODD_MODEL = "<b>big</b>"
FIGURES = ("name", "runs", "runsWithoutCost", "inputTokens", "outputTokens", "costUsd")


@pytest.fixture
def issue(team):
    """Two runs worked on it and one said nothing. A run of `qa`'s claimed nothing, and knew no cost."""
    issue = team.issue()
    spend(team.dev, issue, model=ODD_MODEL, inputTokens=1000, outputTokens=10, costUsd=0.1)
    days_pass(3)
    spend(team.dev, issue, model=ODD_MODEL, inputTokens=2000, outputTokens=20, costUsd=0.2)
    spend(team.dev, issue)
    spend(team.qa, model="small", inputTokens=7)
    spend(Team().dev, model="small", costUsd=99)
    return team.row(issue)


def costs(team, query=""):
    return team.admin.get(f"{team.url}/costs?{query}")


def figures(found):
    return [tuple(group[name] for name in FIGURES) for group in found["groups"]]


def test_three_groupings_of_one_total(team, issue):
    expected = {
        "agent": [("Dev", 3, 1, 3000, 30, 0.3), ("Qa", 1, 1, 7, 0, 0)],
        "issue": [(issue.identifier, 3, 1, 3000, 30, 0.3), (None, 1, 1, 7, 0, 0)],
        "model": [(ODD_MODEL, 2, 0, 3000, 30, 0.3), ("small", 1, 1, 7, 0, 0), (None, 1, 1, 0, 0, 0)],
    }
    for by, groups in expected.items():
        found = costs(team, f"by={by}")
        assert figures(found) == groups
        assert found["total"] == dict(zip(FIGURES[1:], (4, 2, 3007, 30, 0.3), strict=True))


def test_totals_outlive_their_runs(team, issue):
    before = costs(team, "by=issue")
    prune_runs(timedelta(seconds=-60))
    assert not Run.objects.exists()
    assert costs(team, "by=issue") == before


def test_since_and_pages(team, issue):
    assert costs(team, f"since={datetime.now(UTC).date() - timedelta(days=1)}")["total"]["costUsd"] == 0.2
    assert costs(team, "since=9999-01-01T00:00:00Z")["total"] == dict.fromkeys(FIGURES[1:], 0)
    pages = [costs(team, f"limit=1&offset={offset}") for offset in (0, 1)]
    assert [(figures(page)[0][0], page["hasMore"], page["total"]["runs"]) for page in pages] == [
        ("Dev", True, 4),
        ("Qa", False, 4),
    ]
    for bad in "by=day", "since=soon", "since=2026-13-01", "since=0001-01-01T00:00:00%2B23:00":
        assert refused(team.admin.send("GET", f"{team.url}/costs?{bad}")) == "invalid_request"


def test_lost_run_counts_as_one_without_a_cost_until_it_reports(team):
    run = team.dev.take(team.issue())
    run.lapse()
    assert figures(costs(team)) == [("Dev", 1, 1, 0, 0, 0)]
    ok(run.finish(usage={"costUsd": 2}))
    assert figures(costs(team)) == [("Dev", 1, 0, 0, 0, 2)]


def test_desk_shows_the_totals(team, issue):
    desk = Visitor(team.member("viewer"))
    assert "Dev At least $0.30 3,000 30 3 1 Qa Not reported 7" in desk.open("/admin/costs/")
    assert "Fix the cache At least $0.20" in desk.open("/admin/costs/?by=issue&days=1")
    by_model = desk.open("/admin/costs/?by=model&days=nonsense")
    assert f"{ODD_MODEL} $0.30" in by_model and ODD_MODEL not in by_model.html
    assert desk.open(f"/admin/costs/?company={Team().company.id}").status == 404
    assert "Cost At least $0.30, 3,030 tokens" in desk.open(at("issue", issue.identifier))
    assert "Spent today (UTC) At least $0.20, 2,020 tokens" in desk.open(at("agent", team.dev.id))
    run = desk.open(at("run", spend(team.dev, model=ODD_MODEL, outputTokens=1200, costUsd=0.004).id))
    assert f"Usage $0.004, 1,200 tokens out, {ODD_MODEL}" in run and ODD_MODEL not in run.html


def test_desk_tells_of_a_spent_budget_and_lets_an_admin_raise_it(team):
    desk = Visitor(team.admin)
    exhaust(team, team.dev)
    assert "Dev has used up today's budget" in desk.open("/admin/")
    assert "budget" not in Visitor(Team().admin).open("/admin/")
    form = desk.open(at("agent", team.dev.id, "change"))
    assert form.fields["daily_budget_usd"] == "1"
    for bad in "0", "NaN", "1e99":
        assert form.send(daily_budget_usd=bad).status == 400
    allow(team, team.dev, dailyBudgetTokens=5000)
    assert "Daily budget $20.00 or 5,000 tokens" in form.send(daily_budget_usd="20")
    assert "budget" not in desk.open("/admin/")
