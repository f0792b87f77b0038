"""Reviews on a real Gitea, with a real `baton serve` between it and branch protection."""

import os
import shutil
import time

import pytest

from tests.live import eventually
from tests.webhooks.gitea import Gitea
from tests.webhooks.live_team import LiveTeam

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("gitea") or os.environ.get("BATON_REQUIRE_GITEA")), reason="gitea is not on PATH"
    ),
]


def next_second():
    """Gitea gives times to the second, and a verdict from the second in which its stage opened is stale."""
    time.sleep(1.01 - time.time() % 1)


@pytest.fixture(scope="module")
def gitea():
    with Gitea("reviewer", "baton", "ci", readers=["reader"]) as gitea:
        yield gitea


@pytest.fixture
def team(live_server_process):
    with LiveTeam(live_server_process) as team:
        yield team


class Connected:
    """A new repository, a source for it with the reviewer mapped, and an issue of two stages."""

    def __init__(self, gitea, team, name, events, encodings=("json",)):
        gitea.new_repository(name)
        self.team, self.author, self.issue = team, gitea.accounts["author"], team.issue(stages=2)
        self.token = gitea.accounts["baton"].new_token("write:repository", "write:issue")
        fields = {"provider": "gitea", "name": "Gitea", "forgeUrl": gitea.url, "forgeToken": self.token}
        self.source = source = team.post(f"{team.url}/webhook-sources", **fields)
        reviewer_id = str(gitea.accounts["reviewer"].id)
        team.post(f"/webhook-sources/{source['id']}/identities", externalId=reviewer_id, userId=team.user_id)
        for encoding in encodings:
            config = {"url": team.server.url + source["path"], "secret": source["secret"], "content_type": encoding}
            self.author.post("/hooks", type="gitea", active=True, events=events, config=config)

    def shown(self, commit):
        statuses = self.author.get(f"/commits/{commit}/status")["statuses"] or []
        return [(status["context"], status["status"], status["description"]) for status in statuses]

    def await_status(self, commit, state, words):
        eventually(lambda: self.shown(commit) == [("baton/review", state, f"{self.issue} {words}")])
        next_second()

    def results(self):
        return [row["result"] for row in self.team.get(f"/webhook-sources/{self.source['id']}/deliveries")]

    def reconcile(self):
        """Now, and not at the next minute."""
        with self.team.server.connect() as database:
            job = "INSERT INTO procrastinate_jobs (queue_name, task_name, args) VALUES ('incoming', %s, %s)"
            database.execute(job, ["forges.reconcile_all", '{"timestamp": 0}'])


def test_a_labelled_issue_is_taken_and_closed_when_it_is_done(gitea, team):
    live = Connected(gitea, team, "tracked", ["issues", "issue_comment"], ("json", "form"))
    stranger, person, source = live.author, gitea.accounts["reviewer"], f"/webhook-sources/{live.source['id']}"
    baton, bug = (stranger.post("/labels", name=name, color="#ffffff")["id"] for name in ("Baton", "bug"))

    def configure(**fields):
        team.admin.patch(source, json=fields).raise_for_status()

    def taken(deliveries):
        eventually(lambda: len(results := live.results()) == deliveries and "waiting" not in results)
        return {row["title"]: row for row in team.get(f"{team.url}/issues") if row["identifier"] != live.issue}

    def link(issue):
        return team.get(f"/issues/{issue['id']}/links")[0]

    configure(issueLabel="baton")
    stranger.post("/issues", title="Planted", labels=[baton])
    person.post("/issues/1/labels", labels=[bug])
    assert taken(6) == {} and set(live.results()) == {"unmapped", "ignored"}

    stranger.post("/issues", title="Wanted", body="1 + 1 & é")
    person.call("PUT", f"{person.repository}/issues/2/labels", labels=[baton, bug])  # whose webhook lists none
    wanted = taken(10)["Wanted"]
    assert (wanted["description"], wanted["labels"], wanted["status"]) == ("1 + 1 & é", ["Baton", "bug"], "todo")

    stranger.call("PATCH", stranger.repository, name="retitled")
    gitea.turn_to("retitled")
    configure(forgeToken=gitea.accounts["reader"].new_token("write:issue"))  # which may comment, but not close
    team.submit(wanted["id"])
    eventually(lambda: "403" in (link(wanted)["closeError"] or ""))
    assert stranger.get("/issues/2")["state"] == "open"
    configure(forgeToken=live.token)
    eventually(lambda: link(wanted)["state"] == "closed" and not link(wanted)["closeError"])
    (comment,) = stranger.get("/issues/2/comments")
    assert stranger.get("/issues/2")["state"] == "closed" and f"/{wanted['identifier']}/)" in comment["body"]
    assert taken(14).keys() == {"Wanted"} and team.get(f"/issues/{wanted['id']}/comments") == []

    configure(forgeToken=None)
    person.call("DELETE", f"{person.repository}/issues/1/labels/{baton}")
    assert taken(16).keys() == {"Wanted"}
    person.post("/issues/1/labels", labels=[baton])
    assert link(taken(18)["Planted"])["url"] == f"{gitea.url}/author/retitled/issues/1"


def test_a_pull_request_is_reviewed_from_opening_to_merge(gitea, team):
    # With two encodings everything arrives twice, under two delivery ids.
    live = Connected(gitea, team, "widgets", ["pull_request", "issue_comment"], ("json", "form"))
    author, reviewer, issue = live.author, gitea.accounts["reviewer"], live.issue
    author.post("/branch_protections", rule_name="main", enable_status_check=True, status_check_contexts=["baton/*"])

    def merges():
        return author.http.post(f"{author.repository}/pulls/1/merge", json={"Do": "merge"})

    first = author.commit("a.txt", new_branch="widgets")
    author.post("/pulls", head="widgets", base="main", title=f"{issue}: Add widgets")
    live.await_status(first, "pending", "has not been submitted for review")
    team.submit(issue)
    live.await_status(first, "pending", "is in review, at stage 1 of 2")

    author.post("/issues/1/comments", body="/approve")
    eventually(lambda: live.results().count("ignored") == 2)  # Baton's reply has come back to it
    assert "mapped to nobody" in author.get("/issues/1/comments")[-1]["body"]
    reviewer.post("/issues/1/comments", body="Ran it: 1 + 1 = 2 & 100% é.\r\n\r\n/approve")
    live.await_status(first, "pending", "is in review, at stage 2 of 2")

    second = author.commit("b.txt", branch="widgets")
    live.await_status(second, "pending", "is in review, at stage 1 of 2")
    reviewer.post("/pulls/1/reviews", event="REQUEST_CHANGES", body="It needs a test.")
    live.await_status(second, "failure", "needs changes")

    team.submit(issue)
    live.await_status(second, "pending", "is in review, at stage 1 of 2")
    reviewer.post("/pulls/1/reviews", event="COMMENT", body="/lgtm")
    live.await_status(second, "pending", "is in review, at stage 2 of 2")
    eventually(lambda: "status checks" in merges().text)
    reviewer.post("/pulls/1/reviews", event="APPROVED")
    live.await_status(second, "success", "passed its review")
    eventually(lambda: merges().is_success)

    assert team.get(f"/issues/{issue}")["status"] == "done"
    assert [(row["outcome"], row["revision"]) for row in team.get(f"/issues/{issue}/decisions")] == [
        ("approved", first),
        ("changes_requested", second),
        ("approved", second),
        ("approved", second),
    ]
    assert live.results().count("duplicate") == 6  # the opening, the push and four verdicts
    assert [comment["user"]["login"] for comment in author.get("/issues/1/comments")].count("baton") == 1
    assert live.token not in team.server.log and live.source["secret"] not in team.server.log
    eventually(lambda: "noted" in live.results())
    decision = team.get(f"/issues/{issue}/decisions")[-1]["id"]
    assert "too late" in team.admin.post(f"/issues/{issue}/decisions/{decision}/withdraw", json={}).text


def test_an_approval_counts_only_for_what_was_read_and_while_it_is_meant(gitea, team):
    # This hook is told of no push.
    live = Connected(gitea, team, "gadgets", ["pull_request_only", "pull_request_comment", "pull_request_review"])
    author, reviewer, issue = live.author, gitea.accounts["reviewer"], live.issue

    def approve():
        return reviewer.post("/pulls/1/reviews", event="APPROVED")["id"]

    def await_stage(position):
        live.await_status(head, "pending", f"is in review, at stage {position} of 2")

    def dismiss(review):
        author.post(f"/pulls/1/reviews/{review}/dismissals", message="Look again")

    author.post("/branches", new_branch_name="production")
    head = old = author.commit("a.txt", new_branch="gadgets")
    author.post("/pulls", head="gadgets", base="main", title=f"{issue}: Add gadgets")
    live.await_status(head, "pending", "has not been submitted for review")
    team.submit(issue)
    readers = gitea.accounts["reader"].push_for_review(f"{issue}: Add more")
    eventually(lambda: "unlinked" in live.results())
    await_stage(1)

    approve(), await_stage(2)
    author.call("PATCH", f"{author.repository}/pulls/1", base="production")
    await_stage(1)

    review = approve()
    await_stage(2)
    dismiss(review), live.reconcile(), await_stage(1)

    approve(), await_stage(2)
    head = author.commit("b.txt", branch="gadgets")
    eventually(lambda: author.get("/pulls/1")["head"]["sha"] == head)
    reviewer.post("/issues/1/comments", body="/approve")
    eventually(lambda: team.get(f"/issues/{issue}")["revision"] == head)
    eventually(lambda: len(live.results()) >= 7 and "waiting" not in live.results())
    assert team.get(f"/issues/{issue}")["status"] == "in_review"
    if team.state(issue)["currentStageIndex"]:  # the round of each minute found the push before the comment was written
        reviewer.post("/issues/1/comments", body="/approve cancel")
    await_stage(1)

    # Gitea tells this hook of no rename, so Baton goes on calling the old name until the next delivery.
    author.call("PATCH", author.repository, name="gizmos", description="Renamed")
    gitea.turn_to("gizmos")
    team.post(
        f"/issues/{issue}/decisions", outcome="approved", comment="Read it", openingId=team.state(issue)["openingId"]
    )
    await_stage(2)
    review = approve()
    live.await_status(head, "success", "passed its review")
    assert [link["url"] for link in team.get(f"/issues/{issue}/links")] == [f"{gitea.url}/author/gizmos/pulls/1"]
    assert (live.shown(old)[0][1], live.shown(readers)) == ("pending", [])

    dismiss(review), live.reconcile()
    live.await_status(head, "pending", "has lost an approval; reopen it")
    assert issue in [row["identifier"] for row in team.get("/me/inbox")]


def test_from_a_red_check_to_a_merge_by_baton_with_the_server_stopped_during_a_push(gitea, start_server):
    server = start_server("--workers", "1")
    with LiveTeam(server) as team:
        live = Connected(gitea, team, "shop", ["pull_request", "status"])
        author, reviewer, ci, issue = *map(gitea.accounts.get, ("author", "reviewer", "ci")), live.issue
        author.post(
            "/branch_protections", rule_name="main", enable_status_check=True, status_check_contexts=["baton/*"]
        )
        review = {"type": "review", "participants": [{"type": "user", "userId": team.user_id}]}
        stages = [{"type": "check", "checks": ["tests"]}, review, {"type": "merge", "auto": True}]
        team.admin.patch(f"/issues/{issue}", json={"executionPolicy": {"stages": stages}}).raise_for_status()
        blockers = [team.get(f"/issues/{issue}")["id"]]
        dependant = team.post(
            f"{team.url}/issues", title="Next", assigneeAgentId=team.dev_id, blockedByIssueIds=blockers
        )

        def reaches(place, revision):
            def is_there():
                found = team.get(f"/issues/{issue}")
                now = found["executionState"]["currentStageType"] if found["status"] == "in_review" else found["status"]
                return (now, found["revision"]) == (place, revision)

            eventually(is_there)
            next_second()

        first = author.commit("prices.py", "def price():\n    return round(2.5)\n", new_branch="prices")
        team.dev.post(
            f"/issues/{issue}/pull-requests", json={"repository": "author/shop", "branch": "prices"}
        ).raise_for_status()
        reaches("todo", first)
        team.submit(issue)
        ci.post(f"/statuses/{first}", context="tests", state="failure", description="2 != 3")
        reaches("in_progress", first)
        assert "2 != 3" in team.get(f"/issues/{issue}/comments")[0]["body"]

        second = author.commit("test_prices.py", branch="prices")
        ci.post(f"/statuses/{second}", context="tests", state="success")
        reaches("in_progress", second)
        team.submit(issue)
        reaches("review", second)
        change = eventually(lambda: team.admin.get(f"/issues/{issue}/changes/{second}").json().get("diff"))
        assert "+    return round(2.5)" in change and "test_prices.py" in change
        comment = {"path": "prices.py", "new_position": 2, "body": "Round half up"}
        reviewer.post("/pulls/1/reviews", event="REQUEST_CHANGES", body="One thing", comments=[comment])
        reaches("in_progress", second)
        (finding,) = team.get(f"/issues/{issue}/findings")
        assert [finding[name] for name in ("path", "line", "body", "blocking")] == [
            "prices.py",
            2,
            "Round half up",
            True,
        ]
        team.dev.post(
            f"/issues/{issue}/findings", json={"path": "prices.py", "line": 1, "body": "A docstring?"}
        ).raise_for_status()
        eventually(lambda: team.get(f"/issues/{issue}/findings")[1]["postedAt"])
        (posted,) = reviewer.get(f"/pulls/1/reviews/{reviewer.get('/pulls/1/reviews')[-1]['id']}/comments")
        assert (posted["path"], posted["position"], "A docstring?" in posted["body"]) == ("prices.py", 1, True)

        team.submit(issue)
        server.stop()
        third = author.commit("rounding.py", branch="prices")
        ci.post(f"/statuses/{third}", context="tests", state="success")
        time.sleep(3)  # for Gitea to try its webhooks, which it does once
        server.start()
        live.reconcile()
        reaches("review", third)
        assert team.dev.post(f"/issues/{dependant['id']}/checkout", json={}).json()["code"] == "blocked"

        reviewer.post("/pulls/1/reviews", event="APPROVED", body="Good now")
        reaches("done", third)
        pull = author.get("/pulls/1")
        assert (pull["merged"], pull["merged_by"]["login"]) == (True, "baton")
        assert third in [each["sha"] for each in author.get(f"/git/commits/{pull['merge_commit_sha']}")["parents"]]
        assert [each["status"] for each in team.get(f"/issues/{issue}/findings")] == ["resolved"] * 2
        assert team.dev.post("/agents/me/claim-next", json={}).json()["id"] == dependant["id"]
        assert not {"failed", "malformed"} & set(live.results())
