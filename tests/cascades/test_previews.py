"""A preview says what each issue will become, and with its fingerprint a cascade does that or nothing."""

from functools import partial

import pytest

from reviews.models.cascades import TreeHold
from tests.cascades.support import ask, cascade, held, statuses
from tests.cast import ok, overlapping, refused, stage


def preview(team, root, mode):
    return ok(team.admin.post(f"/issues/{root}/tree-control/preview", mode=mode))


def test_every_issue_becomes_what_the_preview_said(team):
    root = team.issue()
    resting = [team.issue(parentId=root, status=status) for status in ("backlog", "blocked")]
    team.dev.take(working := team.issue(parentId=root))
    ok(team.dev.take(asking := team.issue(parentId=root)).ask(asking))
    ok(team.qa.run().approve(reviewed := team.review(stage(team.qa), stage(team.admin), parentId=root)))
    issues = [root, *resting, working, asking, reviewed]
    for mode in ("pause", "resume", "cancel", "restore"):
        shown = preview(team, root, mode)
        cascade(team, root, mode, fingerprint=shown["fingerprint"])
        assert [row["becomes"] for row in shown["issues"]] == statuses(team, issues)
        assert [row["lostApprovals"] for row in shown["issues"]] == [0] * 5 + [mode in ("cancel", "restore")]
        assert [row["lostQuestions"] for row in shown["issues"]] == [0, 0, 0, 0, mode == "cancel", 0]
    assert statuses(team, [working, reviewed]) == ["todo", "in_review"] and not team.row(reviewed).standing_vote_ids


def add_a_child(team, root, child):
    return partial(team.issue, parentId=child)


def start_a_run(team, root, child):
    return partial(team.dev.take, child)


def approve_a_stage(team, root, child):
    issue, run = team.review(stage(team.qa), stage(team.admin), parentId=root), team.qa.run()
    return lambda: ok(run.approve(issue))


def pause_another_branch(team, root, child):
    cascade(team, team.issue(parentId=root), "pause")
    return partial(cascade, team, child, "pause")


def cancel_another_branch(team, root, child):
    cascade(team, team.issue(parentId=root), "cancel")
    return partial(cascade, team, child, "cancel")


@pytest.mark.parametrize(
    ("mode", "prepare"),
    [
        ("pause", add_a_child),
        ("pause", start_a_run),
        ("cancel", add_a_child),
        ("cancel", approve_a_stage),
        ("resume", pause_another_branch),
        ("restore", cancel_another_branch),
    ],
)
def test_a_change_that_commits_while_the_cascade_waits_stops_it(racing_team, mode, prepare):
    team = racing_team
    root = team.issue()
    change = prepare(team, root, team.issue(parentId=root))
    shown = preview(team, root, mode)["fingerprint"]
    _, reply = overlapping(change, partial(ask, team, root, mode, fingerprint=shown))
    assert refused(reply) == "stale_revision" and not TreeHold.objects.filter(root=root).exists()
    assert statuses(team, [root]) == ["todo"] and held(team, [root]) == [False]
    ok(ask(team, root, mode, fingerprint=preview(team, root, mode)["fingerprint"]))


def test_what_the_cascade_does_not_depend_on_may_change(team):
    shown = preview(team, root := team.issue(), "cancel")["fingerprint"]
    ok(team.admin.edit(root, title="Another title", comment="A remark"))
    assert refused(ask(team, root, "pause", fingerprint=shown)) == "stale_revision"
    ok(ask(team, root, "cancel", fingerprint=shown))
