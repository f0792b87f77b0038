"""An approval that is taken back on a forge stops counting, in whatever order the news arrives."""

from functools import partial

import pytest

from reviews.models import Withdrawal
from reviews.models.forges import RemarkReceipt
from tests.cast import ok, race, refused, stage
from tests.webhooks.fake_forge import FIRST, SECOND
from tests.webhooks.senders import FORGES, B, Gitea, GitHub, GitLab, Standard
from tests.webhooks.wiring import Source
from tracker.jobs import forges as jobs

CANCEL = "/baton approve cancel"


@pytest.fixture(params=["dismissal", "unapproval", "cancel"])
def way(request, forge_of):
    """A pull request that needs two approvals, on a forge that Baton cannot read, and a way to take one back."""
    pull = forge_of(GitLab if request.param == "unapproval" else GitHub, token="").needing_both()
    return pull, (lambda _, **how: pull.say(CANCEL, **how)) if request.param == "cancel" else pull.dismiss


def withdraw(who, team, issue):
    return who.post(f"/issues/{issue}/decisions/{team.decisions(issue, 'id')[-1]}/withdraw", comment="Too hasty")


def test_it_empties_the_seat_until_the_reviewer_approves_again(way):
    pull, take_back = way
    assert take_back(pull.review()).result == "withdrawn"
    pull.review(SECOND)
    assert (pull.row.status, pull.standing) == ("in_review", 1)
    pull.review()
    assert pull.row.status == "done"


def test_it_may_arrive_before_its_approval(way):
    pull, take_back = way
    approval = pull.review(lost=True)
    take_back(approval)
    assert (pull.send(approval).result, pull.standing) == ("stale", 0)


def test_a_repeat_leaves_a_newer_approval_alone(way):
    pull, take_back = way
    retraction = take_back(pull.review())
    pull.review()
    pull.send(retraction), pull.source.replay()
    assert pull.standing == 1


def test_a_late_one_leaves_alone_an_approval_that_was_given_again(way):
    pull, take_back = way
    retraction = take_back(pull.review(), lost=True)
    again = pull.review()
    pull.send(retraction)
    assert pull.standing == 1
    take_back(again)
    assert pull.standing == 0


def test_a_late_one_leaves_alone_a_newer_approval_in_baton(forge_of):
    forge = forge_of()
    pull = forge.needing_both()
    cancel = pull.say(CANCEL, lost=True)
    ok(forge.first.approve(pull.issue))
    assert (pull.send(cancel).result, pull.standing) == ("commented", 1)
    assert (pull.say(CANCEL).result, pull.standing) == ("withdrawn", 0)
    assert Withdrawal.objects.get().actor_user == forge.first.person


def test_within_one_second_the_retraction_wins(forge_of):
    forge = forge_of()
    pull = forge.needing_both()
    at = ok(forge.first.approve(pull.issue))
    cancel = pull.say(CANCEL, lost=True)
    cancel.payload["comment"]["created_at"] = at["createdAt"][:19] + "Z"
    assert pull.send(cancel).result == "withdrawn"


def test_nobody_cancels_the_approval_of_another(forge_of):
    pull = forge_of().needing_both()
    pull.review()
    assert [pull.say(CANCEL, sender).result for sender in (SECOND, 99)] == ["commented", "unmapped"]
    assert pull.standing == 1


def test_a_cancel_comes_from_a_standard_source_too(team):
    issue = team.review(stage(team.qa), stage(team.admin))
    source = Source(team, Standard(issue), team.qa)
    assert [source.say("/approve"), source.say("/approve cancel")] == ["decided", "withdrawn"]
    assert team.state(issue)["currentStageIndex"] == 0


def test_an_approval_that_was_withdrawn_in_baton_meanwhile_does_not_count(team, forge_of):
    forge = forge_of()
    pull = forge.needing_both()
    late = pull.review(lost=True)
    ok(forge.first.approve(pull.issue)), ok(withdraw(forge.first, team, pull.issue))
    assert (pull.send(late).result, pull.standing) == ("stale", 0)


def test_a_cancel_and_a_new_approval_that_arrive_together_both_count(forge_of):
    pull = forge_of().needing_both()
    pull.review()
    messages = [pull.say(CANCEL, lost=True), pull.say("/approve", lost=True)]
    assert [pull.send(message).result for message in messages] == ["withdrawn", "decided"]


def test_a_dismissal_opens_only_the_stage_that_its_review_passed(team, forge_of):
    forge = forge_of()
    pull = forge.submitted(stage(forge.first), stage(forge.first), stage(forge.second))
    pull.review()
    pull.dismiss(pull.review())
    assert team.state(pull.issue)["currentStageIndex"] == 1


def test_dismissing_an_old_objection_leaves_the_approval_that_followed(team, forge_of):
    pull = forge_of().needing_both()
    objection = pull.review(approve=False)
    ok(team.dev.run().submit(pull.issue))
    pull.review()
    assert (pull.dismiss(objection).result, pull.standing) == ("ignored", 1)


def test_a_dismissal_counts_although_its_reviewer_is_no_longer_mapped(team, forge_of):
    pull = forge_of().needing_both()
    approval = pull.review()
    for identity in team.admin.get(f"{pull.source.url}/identities"):
        ok(team.admin.send("DELETE", f"{pull.source.url}/identities/{identity['id']}"))
    assert (pull.dismiss(approval).result, pull.standing) == ("withdrawn", 0)


def test_a_dismissal_finds_an_approval_whose_receipt_names_no_decision(forge_of):
    pull = forge_of().needing_both()
    approval = pull.review()
    RemarkReceipt.objects.update(decision=None, thread=None, written_at=None, sender="")
    assert pull.dismiss(approval).result == "withdrawn"


def test_gitlabs_reset_on_a_push_is_not_the_pushers_unapproval(forge_of):
    pull = forge_of(GitLab, token="").needing_both()
    reset = pull.maker.dismissed(pull.review(), system=True)
    assert (pull.send(reset).result, pull.standing) == ("ignored", 1)


@pytest.mark.parametrize("kind", FORGES)
def test_a_dismissal_with_no_webhook_is_found_before_the_next_vote_counts(forge_of, kind):
    pull = forge_of(kind).needing_both()
    pull.dismiss(pull.review(), lost=True)
    assert (pull.review(SECOND).result, pull.row.status) == ("decided", "in_review")
    assert (pull.review().result, pull.row.status) == ("decided", "done")


@pytest.mark.parametrize("kind", FORGES)
def test_an_approval_that_the_forge_has_dismissed_by_its_arrival_does_not_count(forge_of, kind):
    pull = forge_of(kind).submitted()
    approval = pull.review(lost=True)
    pull.dismiss(approval, lost=True)
    assert (pull.send(approval).result, pull.row.status) == ("stale", "in_review")


@pytest.mark.parametrize("kind", [GitHub, Gitea])
def test_a_lost_objection_is_found_on_any_page_of_reviews(forge_of, kind):
    pull = forge_of(kind).needing_both()
    pull.review()
    pull.reviews += [{"id": id, "user": None, "state": "COMMENTED", "dismissed": False} for id in range(1, 120)]
    pull.review(approve=False, lost=True)
    pull.review(SECOND)
    assert pull.row.status == "in_review"


def test_on_gitea_a_second_review_does_not_dismiss_the_first(forge_of):
    forge = forge_of(Gitea)
    pull = forge.submitted(stage(forge.first), stage(forge.first))
    pull.review(), pull.review()
    assert forge.status() == "success"


@pytest.mark.parametrize("kind", FORGES)
def test_after_done_it_takes_the_status_off_green_and_reaches_a_person(team, forge_of, kind):
    forge = forge_of(kind)
    pull = forge.approved()
    pull.dismiss(pull.approval)
    forge.reconcile()
    assert (pull.row.status, forge.status()) == ("done", "pending")
    assert pull.issue in team.admin.inbox()


def test_a_withdrawal_in_baton_takes_the_status_off_green(team, forge_of):
    forge = forge_of()
    pull = forge.approved()
    ok(withdraw(forge.first, team, pull.issue))
    assert forge.status() == "pending"


@pytest.mark.parametrize("kind", FORGES)
def test_once_merged_it_is_too_late(team, forge_of, kind):
    forge = forge_of(kind)
    pull = forge.approved()
    assert pull.close(merged=True).result == "noted"
    assert refused(withdraw(forge.first, team, pull.issue)) == "status_mismatch"
    assert (pull.say(CANCEL).result, forge.status(), team.admin.inbox()) == ("commented", "success", {})


@pytest.mark.parametrize("kind", FORGES)
def test_a_person_who_approved_can_object_until_the_merge(forge_of, kind):
    forge = forge_of(kind)
    pull = forge.needing_both()
    pull.review()
    assert (pull.review(approve=False).result, pull.row.status) == ("decided", "in_progress")
    pull = forge.submitted(head=B)
    pull.review()
    assert (pull.review(approve=False).result, forge.status(B)) == ("decided", "failure")


def test_an_objection_counts_although_its_stage_passed_while_it_was_on_its_way(forge_of):
    forge = forge_of(token="")
    pull = forge.submitted(stage(forge.first, forge.second, approvalsNeeded=2), stage(forge.second))
    pull.review()
    objection = pull.review(approve=False, lost=True)
    pull.review(SECOND)
    assert (pull.send(objection).result, pull.row.status) == ("decided", "in_progress")


def test_an_objection_to_another_commit_withdraws_its_writers_approval(forge_of):
    forge = forge_of()
    pull = forge.needing_both()
    pull.review()
    assert (pull.review(approve=False, commit=B).result, pull.row.status, pull.standing) == (
        "withdrawn",
        "in_review",
        0,
    )
    assert (
        "Your earlier approval is withdrawn"
        in [call for call in forge.api.calls if "body" in call.json][-1].json["body"]
    )


@pytest.mark.parametrize("is_fenced", [False, True])
def test_an_agents_objection_withdraws_its_approval(team, is_fenced):
    issue = team.review(stage(team.qa), stage(team.qa if is_fenced else team.admin))
    source = Source(team, reviewer=team.qa, issue=issue)
    source.say("/approve")
    if is_fenced:
        team.qa.take(issue)
    assert source.say("/request-changes I missed a case") == "withdrawn"
    assert (team.state(issue)["currentStageIndex"], team.decisions(issue)) == (0, ["approved"])


@pytest.mark.parametrize("text", ["/approve cancel", "/approve if the tests pass", "## Review: CHANGES REQUESTED"])
def test_an_approving_review_whose_text_disagrees_decides_nothing(team, forge_of, text):
    pull = forge_of().submitted()
    assert (pull.review(text=text).result, team.decisions(pull.issue)) == ("near_miss", [])


def test_an_approval_and_its_cancellation_that_race_never_leave_it_standing(racing_team):
    team = racing_team
    issue = team.review(stage(team.qa, team.admin, approvalsNeeded=2))
    sources = [Source(team, Standard(issue), team.qa) for _ in range(2)]
    for _ in range(4):
        for source, text in zip(sources, ("/approve", "/approve cancel"), strict=True):
            ok(source.post(source.sender.comment(text, sender=FIRST)))
        race(*(partial(jobs.process, source.id) for source in sources))
        assert team.row(issue).standing_vote_ids == []
