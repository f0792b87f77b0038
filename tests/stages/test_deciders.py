"""Who may decide, which seat they fill, and how often."""

import time

import pytest

from reviews.actions.decisions import decide
from reviews.actors import Actor
from reviews.refusals import Refusal
from tests.cast import ok, refused, stage


def test_outsiders_authors_and_viewers_do_not_decide(team):
    issue = team.review()
    assert refused(team.bot().run().approve(issue)) == "not_a_decider"
    assert refused(team.bot(manager=team.qa).run().approve(issue)) == "not_a_decider"
    assert refused(team.dev.run().approve(issue)) == "self_review"
    assert refused(team.member("viewer").approve(issue)) == "forbidden"
    assert team.decisions(issue) == []


def test_author_is_excluded_from_every_row(team):
    junior = team.bot(manager=team.dev)
    issue = team.review(stage(junior, team.dev))
    ok(junior.run().say(issue, f"{team.dev.link} over to you"))
    assert refused(team.dev.run().approve(issue)) == "self_review"


def test_only_a_link_from_the_pinned_participant_or_a_person_who_is_no_author_delegates(team):
    listed, peer, author = team.bot(), team.bot("Peer"), team.member()
    issue = team.issue(stage(team.qa, listed))
    ok(team.admin.say(issue, f"{peer.link} before the stage opened"))
    ok(author.submit(issue))
    for writer in author, listed.run(), peer.run():
        ok(writer.say(issue, f"{peer.link} please"))
    for text in "@Peer please", f"`{peer.link}`", f"> {peer.link}":
        ok(team.qa.run().say(issue, text))
    assert refused(peer.run().approve(issue)) == "not_a_decider"
    ok(team.admin.say(issue, f"{peer.link} please"))
    assert ok(peer.run().approve(issue))["seatId"] == team.qa.id


def test_delegation_ends_with_the_opening_and_with_the_pin(team):
    other, peer = team.bot(), team.bot()
    issue = team.review(stage(team.qa, other, approvalsNeeded=2), stage(team.qa))
    run = team.qa.run()
    ok(run.say(issue, f"{peer.link} please"))
    ok(run.approve(issue))
    assert refused(peer.run().approve(issue)) == "not_a_decider"
    ok(other.run().approve(issue))
    assert refused(peer.run().approve(issue)) == "not_a_decider"


def test_stand_ins_can_be_turned_off_and_never_act_for_a_person(team):
    lead = team.bot()
    junior = team.bot(manager=lead)
    for strict in stage(junior, standIns=False), stage(team.member(), junior):
        issue = team.review(strict)
        ok(team.admin.say(issue, f"{team.qa.link} please"))
        for stand_in in lead.run(), team.qa.run(), team.admin:
            assert refused(stand_in.approve(issue)) == "not_a_decider"
        ok(junior.run().approve(issue))


def test_pin_and_assignee_move_on_when_the_pinned_seat_fills(team):
    second, third = team.bot(), team.bot()
    issue = team.review(stage(team.qa, second, third, approvalsNeeded=3))
    holder = team.qa.take(issue)
    ok(second.run().approve(issue))
    assert (team.pinned(issue), team.read(issue)["checkoutRunId"]) == (team.qa.id, holder.id)
    ok(holder.approve(issue))
    moved = team.read(issue)
    assert (team.pinned(issue), moved["assigneeAgentId"], moved["checkoutRunId"]) == (third.id, third.id, None)
    ok(third.run().approve(issue))
    assert team.read(issue)["status"] == "done"


def test_nobody_fills_two_seats_and_no_seat_is_filled_twice(team):
    person = team.member()
    issue = team.review(stage(team.qa, team.bot(), team.bot(), approvalsNeeded=3))
    opening = team.state(issue)["openingId"]
    assert ok(person.approve(issue))["seatId"] == team.qa.id
    for spent in person, team.qa.run():
        assert refused(spent.approve(issue, openingId=opening)) == "already_decided"
    assert refused(spent.say(issue, "/request-changes on second thoughts", openingId=opening)) == "already_decided"


def test_listed_manager_fills_its_own_seat(team):
    lead = team.bot()
    junior = team.bot(manager=lead)
    issue = team.review(stage(junior, lead, approvalsNeeded=2))
    vote = ok(lead.run().approve(issue))
    assert (vote["grounds"], vote["seatId"], team.pinned(issue)) == ("participant", lead.id, junior.id)


def test_request_for_changes_lapses_the_stages_votes(team):
    other = team.bot()
    issue = team.review(stage(team.qa, other, approvalsNeeded=2))
    ok(team.qa.run().approve(issue))
    ok(other.run().reject(issue))
    ok(team.dev.run().submit(issue))
    ok(other.run().approve(issue))
    assert (team.read(issue)["status"], team.pinned(issue)) == ("in_review", team.qa.id)


def test_retry_never_passes_the_next_stage(team):
    issue = team.review(stage(team.qa), stage(team.qa))
    run = team.qa.take(issue)
    ok(run.approve(issue))
    assert refused(run.approve(issue)) == "stage_changed"
    assert refused(team.qa.run().approve(issue)) == "already_decided"
    ok(run.checkout(issue))
    ok(run.approve(issue))
    assert team.read(issue)["status"] == "done"


def test_retried_verdict_does_not_touch_the_returned_or_finished_issue(team):
    issue = team.review()
    run = team.qa.take(issue)
    ok(run.edit(issue, status="in_progress", comment="No"))
    assert refused(run.edit(issue, status="in_progress", comment="No")) == "stage_changed"
    ok(team.dev.run().submit(issue))
    unclaimed = team.qa.run()
    ok(unclaimed.edit(issue, status="done", comment="Yes"))
    assert refused(unclaimed.edit(issue, status="done", comment="Yes")) == "stage_changed"


def test_request_that_queued_while_the_stage_opened_decides_nothing(team):
    person = team.member().actor
    queued = Actor(person.principal, person.roles, arrived=time.monotonic())
    issue = team.review()
    with pytest.raises(Refusal, match="has closed"):
        decide(queued, team.row(issue), outcome="approved", comment="For the stage before")


def test_deciding_what_was_never_submitted_says_so(team):
    assert refused(team.admin.approve(team.issue(stage(team.qa)))) == "status_mismatch"
