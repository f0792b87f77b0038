"""Where a status goes: a commit that several pull requests share, a merge queue's commit, a GitLab pipeline."""

import pytest

from tests.cast import ok
from tests.webhooks.senders import A, B, C, D, GitLab, Message
from tests.webhooks.wiring import run_jobs

TIP = "0" * 39 + "1"


def test_a_commit_shows_the_worst_state_of_its_open_pull_requests(forge_of):
    forge = forge_of()
    rejected, approved = forge.submitted(), forge.submitted()
    rejected.review(approve=False), approved.review()
    assert forge.status(A) == "failure"
    rejected.close()
    assert forge.status(A) == "success"


def test_a_commit_is_posted_again_when_the_worse_pull_request_leaves_it(forge_of):
    forge = forge_of()
    waiting, approved = forge.submitted(), forge.submitted()
    approved.review()
    assert forge.status(A) == "pending"
    waiting.push(B)
    assert (forge.status(A), forge.status(B)) == ("success", "pending")


def group(pull, commit, base=TIP, action="checks_requested", **more):
    home, _, number = pull.maker.url.partition("/pull/")
    fields = {"head_sha": commit, "base_sha": base, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"}
    payload = {"action": action, "merge_group": fields, "repository": pull.maker.repository | {"html_url": home}}
    return pull.send(Message("merge_group", payload | more)).result


def test_a_merge_queues_commit_follows_all_that_it_holds(forge_of):
    forge = forge_of()
    ahead, behind = forge.approved(), forge.submitted(head=B)
    behind.review()
    assert [group(behind, D, base=C), group(ahead, C)] == ["noted", "noted"]
    assert (forge.status(C), forge.status(D)) == ("success", "success")
    ahead.dismiss(ahead.approval)
    assert (forge.status(B), forge.status(C), forge.status(D)) == ("success", "pending", "pending")


@pytest.mark.parametrize("mishap", ["lost push", "dequeued"])
def test_a_merge_queues_commit_is_not_green_for_what_has_changed_or_left(forge_of, mishap):
    forge = forge_of()
    pull = forge.approved()
    pull.push(B, lost=True) if mishap == "lost push" else group(pull, C, action="destroyed", reason="dequeued")
    group(pull, C)
    assert forge.status(C) == "pending"


def test_what_has_merged_no_longer_holds_the_queue_back(team, forge_of):
    forge = forge_of()
    ahead, behind = forge.approved(), forge.submitted(head=B)
    group(ahead, C), ahead.close(merged=True), behind.review()
    ok(team.admin.edit(ahead.issue, status="todo"))
    group(behind, D, base=C)
    assert forge.status(D) == "success"


def places(forge):
    """Where the statuses since the last look have gone: the project, the commit, and the pipeline or branch."""
    run_jobs()
    calls = [(call.path.split("/"), call.json) for call in forge.api.calls]
    forge.api.calls.clear()
    return {(path[4], path[6], sent.get("pipeline_id") or sent["ref"], sent["state"]) for path, sent in calls}


def pipeline(pull, id, project=5, commit=A, **more):
    fields = {"id": id, "sha": commit, "ref": pull.maker.branch}
    payload = {"object_kind": "pipeline", "object_attributes": fields, "project": {"id": project}}
    return pull.send(Message("Pipeline Hook", payload | more)).result


def test_each_new_gitlab_pipeline_gets_the_status_once(forge_of):
    forge = forge_of(GitLab)
    pull = forge.submitted()
    assert places(forge) == {("5", A, "thing", "pending")}
    assert (pipeline(pull, 71), places(forge)) == ("noted", {("5", A, 71, "pending")})
    assert (pipeline(pull, 71), pipeline(pull, 72, commit=B), places(forge)) == ("noted", "unlinked", set())
    pull.more["head_pipeline"] = {"id": 73, "sha": A, "project_id": 5}
    forge.reconcile()
    assert ("5", A, 73, "pending") in places(forge)
    pull.review()
    assert places(forge) == {("5", A, 71, "success"), ("5", A, 73, "success")}
    pull.push(B)
    assert {place for place in places(forge) if place[2] != "thing"} == set()


def test_a_forks_status_goes_to_the_project_that_runs_its_pipeline(team, forge_of):
    forge = forge_of(GitLab)
    pull = forge.open(team.issue(), sender=7, fork=True)
    assert places(forge) == {("6", A, "thing", "pending")}
    pull.more["head_pipeline"] = {"id": 71, "sha": C, "ref": "refs/merge-requests/12/merge", "project_id": 5}
    pipeline(pull, 71, commit=C, merge_request={"iid": 12, "target_project_id": 5})
    assert places(forge) == {("5", C, 71, "pending")}
