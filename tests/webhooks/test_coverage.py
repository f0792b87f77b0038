"""An approval is for one commit of one pull request, and for the branch that it was to be merged into."""

import pytest

from reviews.models.forges import ForgeThread
from tests.cast import ok, refused, stage
from tests.webhooks.fake_forge import FIRST, SECOND
from tests.webhooks.senders import FORGES, A, B, C, Gitea
from tests.webhooks.wiring import Source, ago

LIKE_A = A[:7] + B[7:]


@pytest.mark.parametrize("kind", FORGES)
def test_a_new_target_restarts_the_review_once(team, forge_of, kind):
    pull = forge_of(kind).needing_both()
    pull.review()
    edit = pull.retarget()
    assert (edit.result, pull.standing) == ("retargeted", 0)
    pull.review()
    assert (pull.send(edit).result, pull.standing) == ("ignored", 1)


@pytest.mark.parametrize("kind", FORGES)
def test_a_new_target_after_done_takes_the_status_off_green_for_good(team, forge_of, kind):
    forge = forge_of(kind)
    pull = forge.approved()
    pull.retarget()
    assert (forge.status(), pull.issue in team.admin.inbox()) == ("pending", True)
    pull.retarget("main")
    assert forge.status() == "pending"


@pytest.mark.parametrize("kind", FORGES)
def test_a_new_target_counts_although_the_old_one_was_not_known(forge_of, kind):
    pull = forge_of(kind, token="").needing_both()
    pull.review()
    ForgeThread.objects.update(target="", described_at=None)
    pull.retarget()
    assert pull.standing == 0


def test_a_late_delivery_does_not_bring_the_old_target_back(forge_of):
    pull = forge_of(token="").needing_both()
    late = [pull.maker.push(B, A, ago(5)), pull.maker.opened(A)]
    pull.retarget(), pull.review()
    for message in late:
        pull.send(message)
    assert (pull.standing, ForgeThread.objects.get().target) == (1, "production")


def test_a_target_that_changes_between_rounds_forgets_the_passed_stages(team, forge_of):
    forge = forge_of()
    pull = forge.submitted(stage(forge.first), stage(forge.second))
    pull.review(), pull.review(SECOND, approve=False), pull.retarget()
    ok(team.dev.run().submit(pull.issue))
    assert team.state(pull.issue)["currentStageIndex"] == 0


def test_a_target_that_changes_while_unlinked_is_not_approved(team, forge_of):
    forge = forge_of()
    pull = forge.approved()
    ok(team.admin.send("DELETE", f"/issues/{pull.issue}/links/{ForgeThread.objects.get().id}"))
    pull.retarget()
    ok(team.admin.post(f"/issues/{pull.issue}/links", url=pull.maker.url))
    assert forge.status() == "pending"


def test_a_second_pull_request_at_the_same_commit_restarts_the_review(forge_of):
    forge = forge_of()
    pull = forge.needing_both()
    pull.review()
    forge.open(pull.issue, A, target="production")
    assert pull.standing == 0


def test_a_pull_request_that_is_linked_after_done_is_not_approved(team, forge_of):
    forge = forge_of()
    pull = forge.approved()
    pull.close()
    other = forge.open(pull.issue, A, target="production")
    ok(team.admin.post(f"/issues/{pull.issue}/links", url=other.maker.url))
    assert forge.status() == "pending"


def test_a_pull_request_may_follow_the_approval_of_its_commit(team, forge_of):
    forge = forge_of()
    issue = team.issue(stage(forge.first, forge.second, approvalsNeeded=2))
    ok(team.dev.run().submit(issue, revision=A)), ok(forge.first.approve(issue))
    forge.open(issue).review(SECOND)
    assert forge.status() == "success"


def test_a_readers_pull_request_on_gitea_neither_links_itself_nor_turns_green(forge_of):
    forge = forge_of(Gitea)
    pull = forge.submitted()
    readers = forge.open(pull.issue, C, sender=99, branch="refs/pull/13/head")
    assert (readers.opening, pull.row.revision) == ("unlinked", A)
    readers.say("Who are you?")  # which links it
    pull.review()
    assert (forge.status(A), forge.status(C)) == ("success", "pending")


@pytest.mark.parametrize("kind", FORGES)
def test_a_push_after_done_reaches_a_person_until_it_is_undone(team, forge_of, kind):
    forge = forge_of(kind)
    pull = forge.approved()
    pull.push(B)
    assert (forge.status(B), pull.issue in team.admin.inbox()) == ("pending", True)
    pull.push(A)
    assert (forge.status(A), team.admin.inbox()) == ("success", {})


def test_a_person_who_pushed_cannot_stand_in(team, forge_of):
    pull = forge_of().submitted(stage(team.qa))
    pull.push(B, sender=FIRST)
    assert [pull.review(sender).result for sender in (FIRST, SECOND)] == ["not_a_decider", "decided"]


def test_a_push_counts_from_a_person_who_may_not_write(team, forge_of):
    forge = forge_of()
    pull = forge.submitted(stage(team.qa))
    ok(team.admin.send("PATCH", f"{team.url}/members/{forge.first.id}", {"role": "viewer"}))
    assert pull.push(B, sender=FIRST).result == "revised"


def test_an_abbreviation_stands_for_the_head_that_was_known(team, forge_of):
    forge = forge_of()
    issue = team.issue(stage(forge.first))
    pull = forge.open(issue)
    ok(team.dev.run().submit(issue, revision=A[:7])), ok(forge.first.approve(issue, revision=A[:7]))
    assert (pull.row.revision, forge.status(A)) == (A, "success")
    pull.push(LIKE_A)
    assert forge.status(LIKE_A) == "pending"


def test_an_abbreviation_that_came_first_is_expanded_once(team, forge_of):
    forge = forge_of()
    issue = team.issue(stage(forge.first, forge.second, approvalsNeeded=2))
    opening = ok(team.dev.run().submit(issue, revision=A[:7]))["executionState"]["openingId"]
    pull = forge.open(issue)
    assert (pull.row.revision, str(pull.row.opening_id)) == (A, opening)
    pull.review(), pull.push(LIKE_A)
    assert (pull.row.revision, pull.standing) == (LIKE_A, 0)
    assert refused(forge.first.approve(issue, revision=A[:7])) == "stale_revision"


def test_an_abbreviation_that_was_approved_with_no_head_known_covers_no_commit(team, forge_of):
    forge = forge_of()
    issue = team.issue(stage(forge.first))
    ok(team.dev.run().submit(issue, revision=A[:7])), ok(forge.first.approve(issue))
    Source(team, issue=issue)
    forge.open(issue, LIKE_A)
    assert forge.status(LIKE_A) == "pending"
