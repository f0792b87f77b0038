import pytest

from reviews.models.cascades import TreeHold
from tests.cascades.conftest import hook, hooked_team  # noqa: F401
from tests.cascades.support import held, started_tree, statuses, work
from tests.desk.visitors import at


@pytest.fixture
def workspaces(request):
    return request.getfixturevalue("hook")


def test_a_cancel_is_previewed_shows_its_progress_and_is_restored(team, admin, workspaces):
    root, *_ = issues = started_tree(team)
    team.issue(parentId=root, status="done")
    preview = admin.open(at("issue", root, "cancel"))
    assert "Issues to cancel 4 Runs to stop 0 Workspaces 3 Left alone: finished 1" in preview
    assert not TreeHold.objects.exists()
    page = preview.send(reason="Wrong plan")
    assert "0 of 3 steps" in page and 'data-every="1"' in page.html
    assert work()
    page = admin.open(page.url)
    assert "Status Applied" in page and "Restore subtree" in page and 'data-every="1"' not in page.html
    assert set(statuses(team, issues)) == {"cancelled"}
    admin.open(at("issue", root, "restore")).send()
    assert work() and "cancelled" not in statuses(team, issues)
    assert "restored the issue" in admin.open(at("issue", root))


def test_a_failed_undo_is_reported_retried_and_dismissed(team, admin, workspaces):
    issues = started_tree(team)
    workspaces.script({"rollback c": 422, "restore c": 409, "restore b": 403})
    url = admin.open(at("issue", issues[0], "cancel")).send().url
    assert work() and "could not be wholly undone" in admin.open("/admin/")
    report = admin.open(url).text.partition("Status")[0]
    assert all(status in report for status in ("422", "409", "403"))
    workspaces.script({"restore c": 409})
    admin.open(f"{url}retry/").send()
    assert work() and held(team, issues) == [False, False, False, True]
    assert "The hold is lifted" in admin.open(f"{url}dismiss/").send()
    assert not any(held(team, issues)) and "could not be wholly undone" not in admin.open("/admin/")


def test_a_paused_issue_says_why_it_cannot_be_decided(team, admin):
    issue = team.review()
    admin.open(at("issue", issue, "pause")).send()
    page = admin.open(at("issue", issue))
    assert "has put on hold" in page and page.buttons["comment"] and not page.buttons["approve"]
    assert "End that hold first" in admin.open(at("issue", issue, "cancel"))
    admin.open(at("issue", issue, "resume")).send()
    assert admin.open(at("issue", issue)).buttons["approve"]
