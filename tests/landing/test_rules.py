"""Changes, labels, and the rules that read them."""

import pytest

from reviews import limits
from reviews.actions import reconciling
from tests.cast import FENCE, ok, refused, stage
from tests.landing.forge import AUTO, CHECK, MERGE, flag_of, where
from tests.webhooks.senders import A, B
from tests.webhooks.wiring import run_jobs
from tracker.webhooks.providers import github as github_adapter


@pytest.fixture
def security(team):
    """The agent that a rule adds for payments."""
    agent = team.bot("Security")
    rule = {"name": "Money", "labels": ["Payments"], "paths": ["payments/**", "!*.md"], "stages": [stage(agent)]}
    ok(set_rules(team, rule))
    return agent


def set_rules(team, *rules, by=None):
    return (by or team.admin).send("PATCH", team.url, {"reviewRules": rules})


def report(caller, issue, *paths, revision=A, **more):
    return caller.send(
        "PUT", f"/issues/{issue}/changes/{revision}", {"base": "0" * 40, "paths": paths, "diff": ""} | more
    )


def added(team, issue):
    return [(each["index"], each["rule"]["label"] or each["rule"]["path"]) for each in team.state(issue)["addedStages"]]


def test_a_more_trusted_account_replaces_a_lesser_and_other_paths_restart_the_review(team):
    issue = team.review(stage(team.qa), stage(team.admin), revision=A)
    assert ok(report(team.dev.run(), issue, "a.py"))["reportedBy"] == "author"
    ok(team.qa.run().approve(issue))
    assert refused(report(team.bot().run(), issue, "b.py")) == "forbidden"
    assert ok(report(team.qa.run(), issue, "./a.py", diff="text"))["reportedBy"] == "reviewer"
    assert ok(report(team.dev.run(), issue, "b.py"))["paths"] == ["a.py"]
    assert team.pinned(issue) == team.admin.id
    ok(report(team.qa.run(), issue, "a.py", "b.py"))
    assert team.pinned(issue) == team.qa.id
    team.qa.take(issue)
    assert refused(report(team.qa.run(), issue, "c.py")) == FENCE


def test_an_author_who_rewrites_the_diff_restarts_the_review(team):
    issue, run = team.review(stage(team.qa), stage(team.admin), revision=A), team.dev.run()
    ok(report(run, issue, "a.py", diff="one")), ok(team.qa.run().approve(issue))
    ok(report(run, issue, "a.py", diff="one")), ok(report(run, issue, "z.py", revision=B))
    assert team.pinned(issue) == team.admin.id
    ok(report(run, issue, "a.py", diff="two"))
    assert team.pinned(issue) == team.qa.id


def test_a_long_diff_is_cut_and_says_so_but_its_paths_never_are(team, monkeypatch):
    monkeypatch.setattr(limits, "DIFF_LENGTH", 50)
    issue, paths = team.issue(revision=A), [f"{n}.py" for n in range(2_000)]
    ok(report(team.admin, issue, *paths, diff="diff --git a/0.py b/0.py\n+one\n" * 3))
    stored = team.admin.get(f"/issues/{issue}/changes/{A}")
    assert (stored["cut"], stored["diff"], stored["paths"]) == (True, "diff --git a/0.py b/0.py\n+one\n", paths)
    assert refused(report(team.admin, issue, *["a"] * (limits.PATHS + 1))) == "invalid_request"


def test_the_forge_gives_the_change_with_both_ends_of_a_rename(team, forge, security):
    forge.files = [("payments/refund.py", "misc/refund.py"), *((f"{n}.py", f"{n}.py") for n in range(120))]
    pull = forge.submitted(stage(team.qa), stage(team.admin, type="approval"), MERGE)
    run_jobs(even_later=True)
    change = ok(report(team.dev.run(), pull.issue, "README"))
    assert (change["reportedBy"], len(change["paths"]), change["cut"]) == ("forge", 122, False)
    assert change["diff"].count("\n+new\n") == 121
    assert added(team, pull.issue) == [(1, "payments/refund.py")]


@pytest.mark.parametrize(
    "path",
    [
        "payments/a.py",
        "./payments/a.py",
        "/payments/a.py",
        "x/../payments/a.py",
        "payments\\a.py",
        '"payments/\\303\\251.py"',
        "payments/a.py\r",
    ],
)
def test_a_path_matches_however_it_is_written(team, security, path):
    issue = team.review(revision=A)
    ok(report(team.dev.run(), issue, "payments/README.md", "docs/payments/a.py"))
    assert added(team, issue) == []
    ok(report(team.qa.run(), issue, path))
    assert len(added(team, issue)) == 1


def test_a_match_that_is_found_later_restarts_the_review(team, security):
    issue = team.review(stage(team.qa), stage(team.admin, type="approval"), revision=A)
    ok(team.qa.run().approve(issue))
    assert refused(team.admin.edit(issue, labels=["payments"], status="done", comment="Fine")) == "invalid_request"
    ok(team.admin.edit(issue, labels=["payments"]))
    assert (team.pinned(issue), added(team, issue)) == (team.qa.id, [(1, "Payments")])
    ok(team.qa.take(issue).approve(issue)), ok(team.admin.edit(issue, labels=[]))
    assert team.pinned(issue) == security.id
    assert len(team.read(issue)["executionPolicy"]["stages"]) == 2


def test_an_added_stage_keeps_its_approval_over_a_round(team, security):
    issue = team.review(stage(team.admin, type="approval"), labels=["PAYMENTS"], revision=A)
    ok(security.run().approve(issue)), ok(team.admin.reject(issue)), ok(team.dev.run().submit(issue))
    assert team.pinned(issue) == team.admin.id


def test_an_author_does_not_shake_a_stage_off_but_the_facts_do(team, security):
    issue, run = team.issue(stage(team.qa), revision=A), team.dev.run()
    ok(report(run, issue, "payments/a.py")), ok(run.submit(issue))
    ok(team.qa.run().reject(issue)), ok(report(run, issue, "README", revision=B)), ok(run.submit(issue, revision=B))
    assert len(added(team, issue)) == 1
    ok(report(team.qa.run(), issue, "README", revision=B)), ok(team.qa.run().reject(issue)), ok(run.submit(issue))
    assert added(team, issue) == []


def test_nothing_is_green_or_merged_before_the_paths_are_known(team, github, security):
    github.broken, github.files = "/files", [("payments/a.py", "payments/a.py")]
    merging, done = github.submitted(stage(team.qa), AUTO), github.submitted(stage(team.qa), head=B)
    for pull in merging, done:
        ok(team.qa.run().approve(pull.issue))
    run_jobs(even_later=True)
    assert (github.status(A), github.status(B), github.merges) == ("pending", "pending", [])
    github.broken = None
    run_jobs(even_later=True)
    assert (where(team, merging.issue), github.merges) == ("review", [])
    assert (flag_of(team, done.issue), github.status(B)) == ("rule_matched", "pending")


def test_a_person_is_told_if_the_forge_keeps_the_paths_back(team, github, security):
    github.broken = "/files"
    issue = github.submitted(stage(team.qa), MERGE).issue
    github.reconcile()
    for _ in range(reconciling.CHANGE_TRIES):
        run_jobs(even_later=True)
    assert flag_of(team, issue) == "change_unread"
    github.broken = None
    github.reconcile()
    assert flag_of(team, issue) is None


def test_rules_apply_to_a_commit_that_is_first_seen_merged(team, forge, security):
    pull = forge.submitted(stage(forge.first), MERGE)
    pull.review()
    forge.files = [("payments/a.py", "payments/a.py")]
    pull.push(B, lost=True), pull.close(merged=True)
    assert (added(team, pull.issue), flag_of(team, pull.issue)) == ([(1, "payments/a.py")], "merged_other")


def test_a_target_branch_that_is_rewound_brings_nothing_in_unread(team, github, security):
    pull = github.submitted(stage(team.qa), AUTO)
    github.files, pull.more = [*github.files, ("payments/a.py", "payments/a.py")], {"merge_base": "1" * 40}
    ok(team.qa.run().approve(pull.issue)), run_jobs(), run_jobs(even_later=True)
    assert (github.merges, team.pinned(pull.issue), len(added(team, pull.issue))) == ([], team.qa.id, 1)


def test_paths_that_the_forge_will_not_list_match_every_rule(team, github, security, monkeypatch):
    monkeypatch.setattr(github_adapter, "MAX_FILES", 1)
    issue = github.submitted().issue
    run_jobs(even_later=True)
    assert len(added(team, issue)) == 1


def test_a_stage_whose_reviewer_is_the_author_goes_to_a_person(team, security):
    issue = team.issue(labels=["payments"], assigneeAgentId=security.id)
    ok(security.run().submit(issue))
    assert team.pinned(issue) == team.admin.id


def test_labels_pass_to_children_and_only_an_admin_removes_one_that_a_rule_uses(team, security):
    parent, loose, run = team.issue(labels=[" payments ", "PAYMENTS", "ui"]), team.issue(), team.dev.run()
    child = ok(run.post(f"/issues/{parent}/children", title="Part", labels=["part"], assigneeAgentId=team.dev.id))
    assert child["labels"] == ["part", "payments", "ui"]
    assert ok(run.edit(loose, parentId=parent))["labels"] == ["payments", "ui"]
    assert (
        refused(run.edit(child["id"], labels=[])) == refused(team.member().edit(loose, labels=[])) == "policy_protected"
    )
    ok(run.edit(child["id"], labels=["Payments"]))
    assert ok(run.submit(child["id"]))["status"] == "in_review"
    assert {row["id"] for row in run.get(f"{team.url}/issues?label=UI&label=none")} == {parent, loose}
    for label in "a,b", "pay\u200bments", " ":
        assert refused(run.edit(loose, labels=["payments", label])) == "invalid_request"


def test_rules_take_an_admin_and_must_be_able_to_match(team):
    stages = [CHECK]
    assert refused(set_rules(team, {"labels": ["a"], "stages": stages}, by=team.member())) == "forbidden"
    patterns = ["# note", "./src", "src\\app", "*.{js,ts}", "!only", "*a*a*a*a*b", "!", "a\\"]
    for rule in [
        *({"paths": [pattern], "stages": stages} for pattern in patterns),
        {"stages": stages},
        {"labels": ["a"], "stages": []},
        {"labels": ["a"], "stages": [MERGE]},
        {
            "labels": ["a"],
            "stages": [{"type": "review", "participants": [{"type": "agent", "agentId": team.company.id}]}],
        },
    ]:
        assert refused(set_rules(team, rule)) == "invalid_policy", rule
    saved = ok(set_rules(team, {"paths": [" src/**/*.py\r"], "stages": stages}))["reviewRules"]
    assert saved[0]["paths"] == ["src/**/*.py"] and ok(set_rules(team, *saved))["reviewRules"] == saved
