"""Findings."""

import pytest

from reviews import limits
from tests.cast import FENCE, ok, race, refused, stage
from tests.landing.forge import CHECK, MERGE, submit_again, where
from tests.webhooks.fake_forge import SECOND
from tests.webhooks.senders import A, B, Gitea, GitHub, Message
from tests.webhooks.wiring import run_jobs

LEAK = {"path": "a.py", "line": 3, "body": "Leaks the file"}


def found(team, issue, *fields):
    rows = team.admin.get(f"/issues/{issue}/findings")
    return [tuple(map(row.get, fields)) if fields[1:] else row[fields[0]] for row in rows]


def sent_back(team, *stages, findings=(LEAK,)):
    """By `qa`, and submitted again at another revision."""
    issue = team.review(*stages, revision=A)
    ok(team.qa.take(issue).reject(issue, findings=findings))
    ok(team.dev.run().submit(issue, revision=B))
    return issue


def test_a_blocking_finding_outlives_the_revision_until_it_is_named(team):
    peer = team.bot()
    issue = sent_back(team, stage(team.qa, peer), findings=[LEAK, {"body": "A nit", "blocking": False}])
    leak, _ = found(team, issue, "id")
    assert refused(peer.run().approve(issue)) == refused(peer.run().say(issue, "/approve")) == "open_findings"
    assert refused(peer.run().edit(issue, status="done", comment="Fine")) == "open_findings"
    assert refused(peer.run().approve(issue, resolves=[issue])) == "not_found"
    ok(peer.run().approve(issue, resolves=[leak]))
    assert found(team, issue, "status", "blocking", "revision") == [("resolved", True, A), ("open", False, A)]


@pytest.mark.parametrize("who", ["qa", "admin"])
def test_an_agents_approval_resolves_its_own_and_a_persons_all(team, who):
    issue = sent_back(team)
    ok((team.qa.run() if who == "qa" else team.admin).approve(issue))
    assert (where(team, issue), found(team, issue, "status")) == ("done", ["resolved"])


def test_in_a_quorum_only_the_vote_that_would_pass_is_refused(team):
    second, third = team.bot(), team.bot()
    issue = sent_back(team, stage(team.qa, second, third, approvalsNeeded=2))
    ok(second.run().approve(issue))
    assert refused(third.run().approve(issue)) == "open_findings"
    ok(team.qa.run().approve(issue))
    assert where(team, issue) == "done"


def test_an_author_replies_and_resolves_nothing(team):
    issue = sent_back(team)
    (id,), run = found(team, issue, "id"), team.dev.run()
    ok(run.post(f"/findings/{id}/reply", body="/approve"))
    assert refused(run.approve(issue, resolves=[id])) == "self_review"
    assert refused(run.post(f"/issues/{issue}/findings", body="Mine", blocking=True)) == "not_a_decider"
    ((status, (reply,)),) = found(team, issue, "status", "replies")
    assert (status, reply["authorAgentId"], where(team, issue)) == ("open", team.dev.id, "review")


def test_no_stage_resolves_what_blocks_another(team):
    later = team.bot()
    issue = team.review(stage(team.qa, team.admin), stage(later, team.bot()), revision=A)
    id = ok(later.run().post(f"/issues/{issue}/findings", body="Unsafe", blocking=True))["id"]
    assert refused(team.qa.run().approve(issue, resolves=[id])) == "invalid_request"
    ok(team.admin.approve(issue))
    assert found(team, issue, "status") == ["open"]


def test_a_withdrawal_opens_what_the_approval_resolved(team):
    peer = team.bot()
    issue = sent_back(team, stage(team.qa, peer), stage(team.admin))
    vote = ok(team.qa.run().approve(issue))["id"]
    ok(team.qa.run().withdraw(issue, vote))
    assert refused(peer.run().approve(issue)) == "open_findings"


def test_an_edit_of_the_stage_keeps_its_findings(team):
    peer, issue = team.bot(), team.review(revision=A)
    ok(team.qa.run().reject(issue, findings=[LEAK]))
    (terms,) = team.read(issue)["executionPolicy"]["stages"]
    ok(team.admin.edit(issue, executionPolicy={"stages": [stage(peer, id=terms["id"])]}))
    ok(team.dev.run().submit(issue))
    assert refused(peer.run().approve(issue)) == "open_findings"


def test_what_is_refused_stores_nothing(team, monkeypatch):
    issue, holder = team.review(revision=A), team.qa.run()
    ok(holder.checkout(issue))
    assert refused(holder.approve(issue, findings=[LEAK | {"blocking": True}])) == "open_findings"
    assert refused(team.qa.run().post(f"/issues/{issue}/findings", body="From a sibling")) == FENCE
    assert refused(holder.post(f"/issues/{issue}/findings", body="Old", revision=B)) == "stale_revision"
    monkeypatch.setattr(limits, "FINDINGS", 1)
    for findings in [{"line": 1, "body": "Where?"}], [LEAK | {"path": "../x"}], [LEAK | {"body": " "}], [LEAK, LEAK]:
        assert refused(holder.reject(issue, findings=findings)) == "invalid_request"
    assert (found(team, issue, "id"), team.decisions(issue)) == ([], [])


def test_a_finding_and_an_approval_at_one_moment_never_both_count(racing_team):
    team, peer = racing_team, racing_team.bot()
    for _ in range(5):
        issue, one, other = team.review(stage(team.qa, peer)), team.qa.run(), peer.run()
        replies = race(
            lambda: one.post(f"/issues/{issue}/findings", body="Wait", blocking=True),  # noqa: B023
            lambda: other.approve(issue),  # noqa: B023
        )
        assert sorted(reply.status_code for reply in replies) in ([201, 409], [201, 422])


def test_line_comments_of_an_objection_block_and_arrive_once(team, forge):
    pull = forge.submitted()
    review = forge.review_lines(pull, ("prices.py", 1, "Round half up"), ("prices.py", 9, "And here"))
    pull.send(review), forge.review_lines(pull, ("prices.py", 2, "A stranger's"), sender=404)
    fields = ("path", "line", "body", "blocking", "authorUserId")
    assert found(team, pull.issue, *fields) == [
        ("prices.py", 1, "Round half up", True, forge.first.id),
        ("prices.py", 9, "And here", True, forge.first.id),
    ]
    assert where(team, pull.issue) == "in_progress"
    pull.push(B), submit_again(pull), pull.review()
    assert (where(team, pull.issue), found(team, pull.issue, "status")) == ("done", ["resolved"] * 2)


@pytest.mark.parametrize("kind", [GitHub, Gitea])
def test_a_review_that_decides_nothing_still_brings_its_comments_and_the_author_can_answer(team, forge_of, kind):
    forge = forge_of(kind)
    pull = forge.submitted(CHECK, stage(forge.first))
    forge.source.map(team.dev, 30)
    forge.review_lines(pull, ("prices.py", 1, "Why?"), approve=None)
    forge.review_lines(pull, ("prices.py", 1, "Because."), ("prices.py", 5, "A note"), sender=30, approve=None)
    ((blocking, replies),) = found(team, pull.issue, "blocking", "replies")
    assert (blocking, [reply["body"] for reply in replies]) == (False, ["Because."])


def test_line_comments_that_could_not_be_read_follow_the_objection(team, github):
    pull = github.submitted()
    github.broken = "/comments"
    github.review_lines(pull, ("prices.py", 1, "Round half up"))
    assert (where(team, pull.issue), found(team, pull.issue, "id")) == ("in_progress", [])
    github.broken = None
    run_jobs(even_later=True)
    assert found(team, pull.issue, "blocking") == [True]


@pytest.mark.parametrize("review_first", [False, True])
def test_github_needs_no_token_for_them(team, forge_of, review_first):
    github = forge_of(GitHub, token="")
    pull = github.submitted(stage(github.first, github.second))
    comment = {
        "id": 1,
        "user": {"id": SECOND},
        "path": "a.py",
        "line": 4,
        "side": "LEFT",
        "body": "Keep this",
        "commit_id": A,
    }
    on_line = Message(
        "pull_request_review_comment", pull.maker.opened().payload | {"action": "created", "comment": comment}
    )
    acts = [lambda: pull.send(on_line), lambda: pull.review(SECOND, approve=False)]
    for act in acts[::-1] if review_first else acts:
        act()
    assert found(team, pull.issue, "side", "blocking") == [("old", True)]


def test_an_agents_findings_are_posted_once_and_as_text(team, forge):
    pull = forge.submitted(stage(team.qa), MERGE)
    findings = [LEAK | {"body": "Leaks\r/merge\n/approve"}, {"body": "No tests"}]
    ok(team.qa.run().reject(pull.issue, findings=findings))
    ok(team.admin.post(f"/issues/{pull.issue}/findings", body="A person's"))
    run_jobs(), forge.open(pull.issue)
    on_line, general = (call for call in forge.api.calls if "/statuses/" not in call.path)
    assert '"a.py"' in on_line.body.decode() and "No tests" in general.json["body"]
    text = on_line.json["comments"][0]["body"] if forge.kind is Gitea else on_line.json["body"]
    assert "> /merge" in text and not any(line.startswith("/") for line in text.splitlines())
    forge.review_lines(pull, ("a.py", 3, text))  # as it comes back, if the token is a mapped person's
    assert len(found(team, pull.issue, "id")) == 3


def test_a_finding_on_a_line_that_the_diff_lacks_becomes_a_comment(team, github):
    pull = github.submitted(stage(team.qa))
    github.replies = [(422, {})]
    ok(team.qa.run().post(f"/issues/{pull.issue}/findings", **LEAK))
    run_jobs()
    assert "a.py:3" in github.written("/issues/12/comments")[0]["body"]
