"""Each public example payload, as it is, from the endpoint to its effect on a linked issue."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from reviews.models import Opening
from reviews.models.forges import ForgeThread
from tests.webhooks.senders import Gitea, GitHub, GitLab, Message
from tests.webhooks.wiring import Source

PAYLOADS = Path(__file__).parents[2].parent / "shared" / "payloads"
SENDERS = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}
BEFORE_THEM_ALL = datetime(2010, 1, 1, tzinfo=UTC)
HELLO, LAB = "github.com/Codertocat/Hello-World", "example.com/gitlab-org/gitlab-test/-"
ATLANTIS, BAXTER = "github.com/runatlantis/atlantis-tests", "github.com/baxterthehacker/public-repo"
EXAMPLES = [
    ("github/ping", "ping", f"{HELLO}/pull/2", "ping"),
    ("github/issue_comment.created", "issue_comment", f"{HELLO}/issues/1", "commented"),
    ("github/issue_comment.created_on_pr", "issue_comment", f"{ATLANTIS}/pull/1", "commented"),
    ("github/issue_comment.edited", "issue_comment", f"{HELLO}/issues/1", "ignored"),
    ("github/pull_request.synchronize", "pull_request", f"{HELLO}/pull/2", "revised"),
    ("github/pull_request_review.approved", "pull_request_review", f"{BAXTER}/pull/8", "decided"),
    ("github/pull_request_review.commented", "pull_request_review", f"{HELLO}/pull/2", "ignored"),
    ("github/pull_request_review.dismissed", "pull_request_review", "github.com/hellomouse/GNS/pull/902", "ignored"),
    ("gitlab/merge_request.open", "Merge Request Hook", "example.com/diaspora/merge_requests/1", "revised"),
    ("gitlab/note.issue", "Note Hook", f"{LAB}/issues/17", "commented"),
    ("gitlab/note.merge_request", "Note Hook", f"{LAB}/merge_requests/1", "commented"),
    ("gitea/issue_comment.created_on_pr", "issue_comment", "localhost:3000/example/example/pulls/2", "commented"),
    ("gitea/pull_request.approved", "pull_request_approved", "try.gitea.io/jcitizen/my-repo/pulls/1", "decided"),
    ("gitea/pull_request.synchronized", "pull_request", "try.gitea.io/jcitizen/my-repo/pulls/1", "revised"),
]


@pytest.mark.skipif(not PAYLOADS.is_dir(), reason="the public example payloads are not beside this checkout")
@pytest.mark.parametrize(("name", "event", "url", "result"), EXAMPLES, ids=[example[0] for example in EXAMPLES])
def test_public_example(team, name, event, url, result):
    payload, sender = json.loads((PAYLOADS / f"{name}.json").read_bytes()), SENDERS[name.partition("/")[0]]()
    sender.url = url
    source = Source(team, sender, issue=team.review())
    source.map(team.admin, (payload.get("sender") or payload["user"])["id"])
    ForgeThread.objects.update(linked_at=BEFORE_THEM_ALL)
    Opening.objects.update(opened_at=BEFORE_THEM_ALL)
    assert source.deliver(Message(event, payload)) == result
