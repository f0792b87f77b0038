"""A review on a real Gitea, with a real `baton serve` between it and branch protection."""

import os
import shutil
import time

import pytest

from tests.live import eventually
from tests.webhooks.gitea import Gitea
from tests.webhooks.live_team import LiveTeam

pytestmark = pytest.mark.skipif(
    not (shutil.which("gitea") or os.environ.get("BATON_REQUIRE_GITEA")), reason="gitea is not on PATH"
)


def next_second():
    """Gitea gives times to the second, and a verdict from the second in which its stage opened is stale."""
    time.sleep(1.01 - time.time() % 1)


def test_a_pull_request_is_reviewed_from_opening_to_merge(live_server_process):
    with Gitea("reviewer", "baton") as gitea, LiveTeam(live_server_process) as team:
        author, reviewer, baton = gitea.accounts.values()
        token = baton.new_token("write:repository", "write:issue")
        source = team.post(
            f"{team.url}/webhook-sources", provider="gitea", name="Gitea", forgeUrl=gitea.url, forgeToken=token
        )
        team.post(f"/webhook-sources/{source['id']}/identities", externalId=str(reviewer.id), userId=team.user_id)
        for encoding in ("json", "form"):  # so everything arrives twice, under two delivery ids
            config = {"url": team.server.url + source["path"], "secret": source["secret"], "content_type": encoding}
            author.post("/hooks", type="gitea", active=True, events=["pull_request", "issue_comment"], config=config)
        author.post(
            "/branch_protections", rule_name="main", enable_status_check=True, status_check_contexts=["baton/*"]
        )
        issue = team.issue(stages=2)

        def await_status(commit, state, words):
            def shown():
                statuses = author.get(f"/commits/{commit}/status")["statuses"] or []
                return [(status["context"], status["status"], status["description"]) for status in statuses]

            eventually(lambda: shown() == [("baton/review", state, f"{issue} {words}")])
            next_second()

        def results():
            return [row["result"] for row in team.get(f"/webhook-sources/{source['id']}/deliveries")]

        def merges():
            return author.http.post(f"{author.repository}/pulls/1/merge", json={"Do": "merge"})

        first = author.commit("a.txt", new_branch="widgets")
        author.post("/pulls", head="widgets", base="main", title=f"{issue}: Add widgets")
        await_status(first, "pending", "has not been submitted for review")
        team.submit(issue)
        await_status(first, "pending", "is in review, at stage 1 of 2")

        author.post("/issues/1/comments", body="/approve")
        eventually(lambda: results().count("ignored") == 2)  # Baton's reply has come back to it
        assert "mapped to nobody" in author.get("/issues/1/comments")[-1]["body"]
        reviewer.post("/issues/1/comments", body="Ran it: 1 + 1 = 2 & 100% é.\r\n\r\n/approve")
        await_status(first, "pending", "is in review, at stage 2 of 2")

        second = author.commit("b.txt", branch="widgets")
        await_status(second, "pending", "is in review, at stage 1 of 2")
        reviewer.post("/pulls/1/reviews", event="REQUEST_CHANGES", body="It needs a test.")
        await_status(second, "failure", "needs changes")

        team.submit(issue)
        await_status(second, "pending", "is in review, at stage 1 of 2")
        reviewer.post("/pulls/1/reviews", event="COMMENT", body="/lgtm")
        await_status(second, "pending", "is in review, at stage 2 of 2")
        eventually(lambda: "status checks" in merges().text)
        reviewer.post("/pulls/1/reviews", event="APPROVED")
        await_status(second, "success", "passed its review")
        eventually(lambda: merges().is_success)

        assert team.get(f"/issues/{issue}")["status"] == "done"
        assert [(row["outcome"], row["revision"]) for row in team.get(f"/issues/{issue}/decisions")] == [
            ("approved", first),
            ("changes_requested", second),
            ("approved", second),
            ("approved", second),
        ]
        assert results().count("duplicate") == 6  # the opening, the push and four verdicts
        assert [comment["user"]["login"] for comment in author.get("/issues/1/comments")].count("baton") == 1
        assert token not in team.server.log and source["secret"] not in team.server.log
