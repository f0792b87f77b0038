"""Baton reads a pull request before it relies on it, and now and then in case a webhook was lost."""

import pytest

from reviews.actions import reconciling
from reviews.forges import dispatch
from reviews.models.forges import IncomingDelivery
from tests.cast import ok, stage
from tests.webhooks.fake_forge import SECOND
from tests.webhooks.senders import FORGES, PUSHER, A, B, C
from tests.webhooks.wiring import ago, run_jobs
from tracker.webhooks.client import NotAccepted

DOWN = (503,)


def result_now(pull):
    run_jobs(even_later=True)
    return IncomingDelivery.objects.get(id=pull.source.last.id).result


@pytest.mark.parametrize("kind", FORGES)
def test_a_verdict_after_a_lost_push_does_not_pass_the_old_commit(forge_of, kind):
    forge = forge_of(kind)
    pull = forge.submitted()
    pull.push(B, lost=True)
    assert pull.say("/baton approve").result == "stale"
    assert (pull.row.revision, forge.status(A), forge.status(B)) == (B, "pending", "pending")
    assert (pull.say("/baton approve").result, forge.status(B)) == ("decided", "success")


@pytest.mark.parametrize("kind", FORGES)
def test_a_verdict_after_a_lost_change_of_target_does_not_count(forge_of, kind):
    pull = forge_of(kind).submitted()
    pull.retarget(lost=True)
    assert (pull.say("/baton approve").result, pull.row.status) == ("stale", "in_review")


def test_whoever_made_a_lost_push_is_an_author_once_its_webhook_comes(team, forge_of):
    forge = forge_of()
    pull = forge.submitted(stage(team.qa, forge.first))
    pull.source.map(team.qa, PUSHER)
    push = pull.push(B, lost=True)
    forge.reconcile()
    pull.send(push)
    assert pull.say("/approve", PUSHER).result == "not_a_decider"


def test_an_approval_waits_for_a_forge_that_is_down_and_holds_nothing_else_up(forge_of):
    forge = forge_of()
    pull = forge.submitted()
    forge.read_replies.append(DOWN)
    assert pull.say("/approve").result == "waiting"
    held = pull.source.last
    assert "503" in held.detail and pull.say("Hello").result == "commented"
    pull.source.last = held
    assert (result_now(pull), forge.status()) == ("decided", "success")


def test_an_approval_that_waits_can_be_cancelled(forge_of):
    forge = forge_of()
    pull = forge.submitted()
    forge.read_replies.append(DOWN)
    pull.say("/approve"), pull.say("/approve cancel")
    run_jobs(even_later=True)
    assert (pull.row.status, IncomingDelivery.objects.filter(processed_at=None).count()) == ("in_review", 0)


def test_an_approval_that_has_waited_too_long_is_refused(forge_of):
    forge = forge_of()
    pull = forge.submitted()
    forge.read_replies += [DOWN, DOWN]
    pull.say("/approve")
    IncomingDelivery.objects.update(held_at=ago(dispatch.PATIENCE.total_seconds()))
    assert (result_now(pull), pull.source.replay()) == ("refused", "decided")


def test_an_objection_does_not_wait(forge_of):
    forge = forge_of()
    pull = forge.submitted()
    forge.read_replies.append(DOWN)
    assert pull.say("/request-changes add a test").result == "decided"


@pytest.mark.parametrize("answer", [(401,), (403,), (404,), (501,), (200, {}), (200, [])], ids=str)
def test_webhooks_suffice_only_for_a_token_that_has_never_read(forge_of, answer):
    forge = forge_of()
    pull = forge.submitted(*3 * [stage(forge.first)])
    forge.read_replies.append(answer)
    assert pull.say("/approve").result == "decided" and "not checked" in pull.source.last.detail
    assert pull.say("/approve").result == "decided"
    forge.read_replies.append(answer)
    assert pull.say("/approve").result == "waiting"


@pytest.mark.parametrize(("answer", "result"), [((404,), "decided"), (DOWN, "waiting")])
def test_reviews_that_are_not_offered_are_done_without(forge_of, answer, result):
    forge = forge_of()
    pull = forge.submitted()
    forge.read_replies += [None, answer]
    assert pull.say("/approve").result == result


def test_an_answer_that_is_older_than_a_push_does_not_undo_it(forge_of):
    forge = forge_of()
    pull = forge.submitted()
    pull.push(B)
    forge.read_replies.append((200, pull.maker.as_read(A, ago(5))))
    assert (pull.say("/approve").result, pull.row.revision) == ("waiting", B)


@pytest.mark.parametrize("lost", ["retarget", "dismissal"])
def test_nothing_turns_green_on_old_news(forge_of, lost):
    forge = forge_of()
    pull = forge.needing_both()
    approval = pull.review()
    pull.retarget(lost=True) if lost == "retarget" else pull.dismiss(approval, lost=True)
    ok(forge.second.approve(pull.issue))
    run_jobs()
    assert "success" not in [call.json["state"] for call in forge.api.calls]


def test_nothing_turns_green_while_the_forge_cannot_be_read_and_reconciling_mends_that(forge_of):
    forge = forge_of()
    pull = forge.submitted()
    ok(forge.first.approve(pull.issue))
    forge.read_replies.append(DOWN)
    with pytest.raises(NotAccepted):
        run_jobs()
    assert forge.status() == "pending"
    forge.reconcile()
    assert forge.status() == "success"


def test_reconciling_finds_a_lost_push_and_stops_at_a_lost_merge(forge_of):
    forge = forge_of()
    pull = forge.needing_both()
    pull.push(B, lost=True)
    forge.reconcile()
    assert pull.row.revision == B
    pull.review(), pull.review(SECOND)
    pull.maker.state = "merged"
    forge.reconcile()
    forge.reads.clear()
    forge.reconcile()
    assert forge.reads == []


def test_reconciling_takes_a_few_pull_requests_at_a_time_and_each_in_turn(forge_of, monkeypatch):
    monkeypatch.setattr(reconciling, "RECONCILED_AT_ONCE", 2)
    forge = forge_of()
    for head in (A, B, C):
        forge.submitted(head=head)
    forge.reads.clear()
    forge.reconcile()
    assert len(forge.reads) == 2
    forge.reconcile()
    assert len(set(forge.reads)) == 3
