"""The server's side of a merge that an agent makes in git."""

from datetime import timedelta

import pytest
from django.db.models import F

from reviews.models.landing import Merge
from tests.cast import ok, outcome, race, refused, stage

A = "a" * 40


class Landing:
    """An issue that the admin has approved for main, and whose merge a run holds."""

    def __init__(self, team):
        self.lander = team.bot()
        self.issue = team.review(stage(team.admin), stage(self.lander, type="merge"), revision=A)
        ok(team.dev.run().send("PUT", f"/issues/{self.issue}/changes/{A}", {"paths": ["a"], "target": "main"}))
        self.approval = ok(team.admin.approve(self.issue))["id"]
        self.run, self.team = self.lander.take(self.issue), team
        self.fields = {"openingId": team.state(self.issue)["openingId"], "commit": A, "target": "main"}

    def begin(self, by=None, **fields):
        return (by or self.run).send("PUT", f"/issues/{self.issue}/merge", self.fields | fields)

    def withdraw(self):
        return self.team.admin.withdraw(self.issue, self.approval)


@pytest.fixture
def landing(team):
    return Landing(team)


def test_nobody_is_told_that_they_stopped_a_merge_that_is_being_made(team, landing):
    assert ok(landing.begin()) == {"protectedSeconds": 15}
    for attempt in (
        landing.withdraw(),
        team.admin.reject(landing.issue),
        team.admin.edit(landing.issue, status="cancelled"),
    ):
        assert refused(attempt) == "merge_under_way"
    ok(landing.run.approve(landing.issue))
    assert (team.read(landing.issue)["status"], Merge.objects.get().state) == ("done", "merged")


@pytest.mark.parametrize("end", ["given up", "lapsed"])
def test_the_protection_ends(landing, end):
    ok(landing.begin())
    if end == "lapsed":
        Merge.objects.update(called_at=F("called_at") - timedelta(seconds=15))
    else:
        ok(landing.run.send("DELETE", f"/issues/{landing.issue}/merge"))
    ok(landing.withdraw())
    assert refused(landing.begin()) == "stage_changed"
    said = [each["body"] for each in landing.team.admin.get(f"/issues/{landing.issue}/comments")]
    assert any("has not said how it went" in body for body in said) == (end == "lapsed")


def test_only_the_holder_merges_and_only_what_was_reviewed(team, landing):
    assert refused(landing.begin(by=landing.lander.run())) == "issue_locked"
    assert refused(landing.begin(by=team.admin)) == "not_a_decider"
    assert refused(landing.begin(commit="b" * 40)) == "stale_revision"
    assert "reviewed for the branch main" in landing.begin(target="release").json()["error"]
    assert not Merge.objects.exists()


def test_an_account_for_another_branch_restarts_the_review(team, landing):
    ok(landing.run.send("PUT", f"/issues/{landing.issue}/changes/{A}", {"paths": ["a"], "target": "release"}))
    assert (team.state(landing.issue)["currentStageIndex"], team.state(landing.issue)["standingDecisionIds"]) == (0, [])


def test_of_a_withdrawal_and_a_merge_exactly_one_goes_ahead(racing_team):
    for _ in range(5):
        landing = Landing(racing_team)
        outcomes = list(map(outcome, race(landing.begin, landing.withdraw)))
        assert outcomes in (["ok", "merge_under_way"], ["stage_changed", "ok"])
