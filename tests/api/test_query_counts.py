"""The exact cost of the hot paths. Inside a test's transaction, BEGIN and COMMIT count as two savepoint statements."""

import pytest

from tests.cast import ok, stage


@pytest.fixture
def exactly(django_assert_num_queries):
    return django_assert_num_queries


def test_create(team, exactly):
    with exactly(7):
        team.issue(stage(team.qa))


def test_checkout(team, exactly):
    issue, run = team.issue(stage(team.qa)), team.dev.run()
    with exactly(10):
        ok(run.checkout(issue))


def test_read(team, exactly):
    issue = team.review()
    with exactly(3):
        team.read(issue)


def test_comment(team, exactly):
    issue = team.issue(stage(team.qa))
    run = team.dev.take(issue)
    with exactly(7):
        ok(run.say(issue, "Working on it"))


def test_submission(team, exactly):
    issue = team.issue(stage(team.qa))
    run = team.dev.take(issue)
    with exactly(10):
        ok(run.submit(issue, comment="Ready"))


def test_decision(team, exactly):
    issue = team.review()
    run = team.qa.take(issue)
    with exactly(10):
        ok(run.approve(issue))


def test_claim_next_with_nothing_to_do(team, exactly):
    run = team.qa.run()
    with exactly(6):
        assert run.claim_next().status_code == 204


@pytest.mark.parametrize("issues", [1, 12])
def test_list_and_inbox_however_many_issues(team, exactly, issues):
    for _ in range(issues):
        team.qa.take(team.review())
    with exactly(5):
        assert len(team.qa.get(f"{team.url}/issues")) == issues
    with exactly(7):
        assert len(team.qa.get("/me/inbox")) == issues
