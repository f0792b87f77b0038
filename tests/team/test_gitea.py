"""`baton up` with a remote on a real Gitea: nothing is done by hand but the approval."""

import os
import shutil

import pytest

from tests.live import eventually
from tests.team.project import WRITE
from tests.webhooks.gitea import PASSWORD, Gitea
from tests.workspaces.repos import git

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("gitea") or os.environ.get("BATON_REQUIRE_GITEA")), reason="gitea is not on PATH"
    ),
]


@pytest.fixture(scope="module")
def gitea():
    with Gitea("baton") as gitea:
        yield gitea


@pytest.mark.parametrize("merger", ["forge", "agent"])
def test_the_branch_is_pushed_and_its_pull_request_opened_and_merged(project, gitea, merger):
    gitea.new_repository(name := f"by-{merger}")
    owner, token = gitea.accounts["author"], gitea.accounts["baton"].new_token("write:repository", "write:issue")
    forge = {"provider": "gitea", "name": "Gitea", "forgeUrl": gitea.url, "forgeToken": token}
    source = project.post(f"{project.path}/webhook-sources", **forge)
    hook = {"url": project.server.url + source["path"], "secret": source["secret"], "content_type": "json"}
    owner.post("/hooks", type="gitea", active=True, events=["pull_request"], config=hook)
    # The runner pushes as the very person who is to approve.
    mine = {"externalId": str(owner.id), "userId": project.server.credentials["userId"]}
    project.post(f"/webhook-sources/{source['id']}/identities", **mine)
    if merger == "forge":
        protection = {"enable_status_check": True, "status_check_contexts": ["baton/review"]}
        owner.post("/branch_protections", rule_name="main", **protection)
    else:
        owner.call("PATCH", owner.repository, has_pull_requests=True, autodetect_manual_merge=True)

    project.remote = gitea.url.replace("//", f"//author:{PASSWORD}@") + f"/author/{name}.git"
    project.repo = project.directory / "clone"
    git(project.directory, "clone", "-q", project.remote, project.repo)
    writer = f'if grep -q "List the files"; then ls > seen; fi; {WRITE}'
    reader = "if [ -e seen ]; then echo /approve; else echo /request-changes List the files.; fi"
    last = "lander" if merger == "agent" else '{ type = "merge", auto = true }'
    project.set_up("tests", "reader", "admin", last, writer=writer, reader=reader)
    first = project.file()
    second = project.file("List the files", blockedByIssueIds=[project.read(first)["id"]])
    team = project.start("up")
    for number, issue in enumerate([first, second], 1):
        eventually(lambda issue=issue: f"{issue} needs a person: it waits for a decision" in project.log, 60)
        assert owner.get(f"/pulls/{number}")["merged"] is False
        project.approve(issue)
        eventually(lambda issue=issue: project.status(issue) == "done", 60)
        eventually(lambda issue=issue: project.get(f"/issues/{issue}/links")[0]["state"] == "merged")
        pull, row = owner.get(f"/pulls/{number}"), project.read(issue)
        assert (pull["merged"], pull["head"]["sha"], row["flag"]) == (True, row["revision"], None)
    team.terminate()
    assert team.wait(30) == 0
    assert project.outcomes(first)[:3] == ["approved", "changes_requested", "approved"] and "failed" not in project.log
    project.git("pull", "-q")
    assert first in (project.repo / "seen").read_text() and (project.repo / second).exists()
