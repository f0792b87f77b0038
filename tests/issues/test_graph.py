"""Parents and blockers."""

from reviews import limits
from tests.cast import ok, refused


def test_only_done_resolves_a_blocker(team):
    first, second = team.issue(), team.issue()
    issue, run = team.issue(blockedByIssueIds=[first, second]), team.dev.run()
    ok(team.admin.submit(first))
    ok(team.admin.edit(second, status="cancelled"))
    reply = run.checkout(issue)
    assert (refused(reply), reply.json()["details"]["unresolvedBlockerIssueIds"]) == ("blocked", [second])
    assert team.read(issue)["lockEpoch"] == 0
    ok(run.edit(issue, blockedByIssueIds=[first]))
    ok(run.checkout(issue))


def test_issue_shows_its_neighbours(team):
    root = team.issue()
    middle = team.issue(parentId=root)
    leaf = team.issue(parentId=middle, blockedByIssueIds=[root])
    read = team.read(leaf)
    assert [row["id"] for row in read["ancestors"]] == [middle, root]
    assert [row["id"] for row in read["blockedBy"] + team.read(root)["blocks"]] == [root, leaf]


def test_cycles_are_refused_at_any_length(team):
    first = team.issue()
    second = team.issue(parentId=first, blockedByIssueIds=[first])
    third = team.issue(parentId=second, blockedByIssueIds=[second])
    for other in first, second, third:
        assert refused(team.admin.edit(first, parentId=other)) == "cycle"
        assert refused(team.admin.edit(first, blockedByIssueIds=[other])) == "cycle"


def test_two_paths_to_one_blocker_are_no_cycle(team):
    top = team.issue()
    sides = [team.issue(blockedByIssueIds=[top]) for _ in range(2)]
    ok(team.admin.edit(team.issue(), blockedByIssueIds=[*sides, top, top]))


def test_tree_depth_is_limited_for_new_children_and_for_moves(team, monkeypatch):
    monkeypatch.setattr(limits, "TREE_DEPTH", 3)
    root, other = team.issue(), team.issue()
    child = team.issue(parentId=root)
    assert (
        "3 issues deep" in team.admin.post(f"/issues/{team.issue(parentId=child)}/children", title="x").json()["error"]
    )
    team.issue(parentId=other)
    assert refused(team.admin.edit(other, parentId=child)) == "invalid_request"
    ok(team.admin.edit(other, parentId=root))
