"""Whom the fence must not stop. These pass with the fence off, and fail if it is widened."""

import pytest

from tests.cast import ok, stage


def test_holder_decides(team):
    issue = team.review()
    assert ok(team.qa.take(issue).approve(issue))["grounds"] == "participant"


def test_unlocked_review_is_decided_in_one_call(team):
    issue = team.review()
    ok(team.qa.run().reject(issue))
    assert team.read(issue)["status"] == "in_progress"


def test_person_decides_past_the_lock(team):
    issue = team.review()
    team.qa.take(issue)
    assert ok(team.member().approve(issue))["grounds"] == "human"


def test_manager_decides_past_the_lock(team):
    head = team.bot()
    junior = team.bot(manager=team.bot(manager=head))
    issue = team.review(stage(junior))
    junior.take(issue)
    assert ok(head.run().approve(issue))["grounds"] == "manager"


def test_delegated_peer_decides_past_the_lock(team):
    issue, peer = team.review(), team.bot()
    ok(team.qa.take(issue).say(issue, f"{peer.link}, this is your area"))
    assert ok(peer.run().approve(issue))["grounds"] == "mention"


def test_other_participant_votes_past_the_lock(team):
    other = team.bot()
    issue = team.review(stage(team.qa, other))
    team.qa.take(issue)
    assert ok(other.run().approve(issue))["grounds"] == "participant"


def test_admin_overrides_past_the_lock(team):
    issue = team.review()
    team.qa.take(issue)
    assert ok(team.admin.approve(issue, override=True))["grounds"] == "override"


def test_drifted_participant_decides_past_the_assignees_lock(team):
    issue, outsider = team.review(), team.bot()
    ok(team.admin.edit(issue, assigneeAgentId=outsider.id))
    outsider.take(issue)
    assert ok(team.qa.run().approve(issue))["grounds"] == "participant"


def test_assignee_writes_documents_past_the_drifted_participants_lock(team):
    issue, outsider = team.review(), team.bot()
    ok(team.admin.edit(issue, assigneeAgentId=outsider.id))
    team.qa.take(issue)
    assert outsider.run().write_document(issue).status_code == 201


def test_author_sets_the_revision_past_the_lock(team):
    issue = team.review()
    team.qa.take(issue)
    assert ok(team.dev.run().edit(issue, revision="b"))["revision"] == "b"


def test_sibling_leaves_plain_comments(team):
    issue = team.review()
    holder, sibling = team.qa.take(issue), team.qa.run()
    ok(sibling.say(issue, "Is the cache warm?"))
    assert ok(sibling.edit(issue, comment="And the index?"))["checkoutRunId"] == holder.id


@pytest.mark.parametrize("end", ["lapse", "finish", "cancel", "release", "force_release"])
def test_sibling_decides_once_the_holder_is_gone(team, end):
    issue = team.review()
    holder = team.qa.take(issue)
    {
        "lapse": holder.lapse,
        "finish": lambda: ok(holder.finish()),
        "cancel": lambda: ok(team.admin.post(f"{holder.url}/cancel")),
        "release": lambda: ok(holder.release(issue)),
        "force_release": lambda: ok(team.admin.post(f"/issues/{issue}/admin/force-release")),
    }[end]()
    ok(team.qa.run().approve(issue))
    assert team.read(issue)["status"] == "done"
