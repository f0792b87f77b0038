import pytest

from reviews.models.cascades import TreeHold
from tests.cascades.conftest import hook, hooked_team  # noqa: F401
from tests.cascades.support import held, started_tree, statuses, work
from tests.desk.visitors import at, next_part
from tracker.admin.pages import holds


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


def test_a_long_preview_is_read_in_parts_and_stands_for_its_first(team, admin, monkeypatch):
    monkeypatch.setattr(holds, "SHOWN", 1)
    root = team.issue()
    team.issue(parentId=root, title="The last one")
    first = admin.open(url := at("issue", root, "cancel"))
    team.dev.take(root)
    second = admin.open(url + next_part(first, "affected"))
    assert "The last one" not in first and "The last one Todo becomes Cancelled" in second
    told = second.send(reason="Wrong plan")
    assert told.status == 409 and told.fields["reason"] == "Wrong plan" and not TreeHold.objects.exists()
    assert "2 issues are cancelled" in told.send()
    assert "nothing to resume" in admin.open(at("issue", root, "resume")).send().warning


def test_all_steps_of_a_hold_can_be_reached(team, admin, workspaces, monkeypatch):
    monkeypatch.setattr(holds, "SHOWN", 1)
    page = admin.open(at("issue", started_tree(team, ("first-tree", "last-tree"))[0], "cancel")).send()
    assert "last-tree" not in page and 'href="?steps"' in page.html and "last-tree" in admin.open(f"{page.url}?steps")
