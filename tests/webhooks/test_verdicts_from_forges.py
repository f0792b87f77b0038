"""Comments and reviews from outside decide once, and under the rules of every other decision."""

from functools import partial

import pytest
from django.db import OperationalError, transaction
from procrastinate.exceptions import ConnectorException

from reviews.actions import deliveries
from reviews.forges.remarks import take_remark
from reviews.models import Comment
from reviews.models.forges import ForgeIdentity, IncomingDelivery
from tests.cast import Team, ok, race, stage
from tests.webhooks.senders import FORGES, A, B, GitHub, GitLab, Message, Standard
from tests.webhooks.wiring import Source, ago, run_jobs
from tracker.jobs import forges as jobs
from tracker.webhooks.providers import provider_named


@pytest.fixture
def issue(team):
    return team.review(stage(team.qa), stage(team.qa))


@pytest.fixture
def source(team, issue):
    return Source(team, reviewer=team.qa, issue=issue)


@pytest.mark.parametrize("forge", FORGES)
def test_a_comment_counts_once_by_its_own_id(team, issue, forge):
    source, twin = (Source(team, forge(), team.qa, issue) for _ in range(2))
    message = source.sender.comment("Ran it.\r\n\r\n/baton approve")
    assert [source.deliver(message), source.deliver(message), twin.deliver(message)] == ["decided", *2 * ["duplicate"]]
    assert team.decisions(issue, "body") == ["Ran it.\r\n\r\n/baton approve"]
    assert source.say("/baton approve") == "decided"
    assert team.row(issue).status == "done"


@pytest.mark.parametrize("forge", FORGES)
def test_native_reviews_decide_the_commit_that_they_saw(team, issue, forge):
    source = Source(team, forge(), team.qa, issue)
    source.deliver(source.sender.push(A, B))
    assert source.deliver(source.sender.review(True, A)) == "stale"
    approval = source.sender.review(True, B)
    assert [source.deliver(approval), source.deliver(approval)] == ["decided", "duplicate"]
    assert source.deliver(source.sender.review(False, B)) == "decided"
    assert team.decisions(issue) == ["approved", "changes_requested"]
    assert team.decisions(issue, "revision") == [B, B]
    assert team.decisions(issue, "body")[0] == f"Approved on {forge.url}"


def test_a_review_of_another_commit_than_the_authors_revision_is_stale(team):
    issue = team.issue(stage(team.qa))
    ok(team.dev.run().submit(issue, revision=B[:8]))
    source = Source(team, reviewer=team.qa, issue=issue)
    assert [source.deliver(source.sender.review(True, commit)) for commit in (A, B)] == ["stale", "decided"]


def test_a_reviews_text_can_be_the_verdict_but_cannot_contradict_its_button(source):
    assert source.deliver(source.sender.review(True, text="/request-changes add a test")) == "near_miss"
    assert source.deliver(source.sender.review(None)) == "ignored"
    assert source.deliver(source.sender.review(None, text="/approve")) == "decided"


def test_an_undated_gitlab_approval_is_dated_by_its_first_arrival(team, issue):
    source = Source(team, GitLab(), issue=issue)
    early, later = source.sender.review(at=ago(3600)), source.sender.review(at=ago(1800))
    for approval in (early, later):
        del approval.payload["object_attributes"]["actioned_at"]
    assert source.deliver(early) == "unmapped"
    source.map(team.qa)
    assert source.deliver(later) == "decided"
    assert source.deliver(early) == "stale"


def test_two_approvals_written_in_one_stage_do_not_pass_two(team, issue, source):
    first, second = (source.sender.comment("/approve") for _ in range(2))
    assert [source.deliver(first), source.deliver(second)] == ["decided", "stale"]
    assert team.decisions(issue) == ["approved"]


def test_a_verdict_older_than_the_link_decides_nothing(team, issue):
    message = GitHub().comment("/approve")
    assert Source(team, reviewer=team.qa, issue=issue).deliver(message) == "stale"


def test_a_verdict_older_than_the_submission_decides_nothing(team):
    issue = team.issue(stage(team.qa))
    source = Source(team, reviewer=team.qa, issue=issue)
    assert source.say("/approve") == "refused"
    message = source.sender.comment("/approve")
    ok(team.dev.run().submit(issue))
    assert source.deliver(message) == "stale"


def test_a_forge_clock_that_runs_ahead_cannot_reach_a_later_stage(team, issue, source):
    ok(source.post(source.sender.comment("/approve", at=ago(-60))))
    ok(team.admin.approve(issue))
    run_jobs()
    assert IncomingDelivery.objects.get().result == "stale"


def test_a_late_comment_names_no_stand_in_for_a_later_stage(team, issue, source):
    peer = team.bot("Peer")
    late = source.sender.comment(f"{peer.link} please decide")
    ok(team.admin.approve(issue))
    assert source.deliver(late) == "commented"
    assert peer.run().approve(issue).status_code == 422
    source.say(f"{peer.link} please decide")
    ok(peer.run().approve(issue))


def test_edits_bots_and_strangers_decide_nothing_and_are_not_stored(team, issue, source):
    results = [source.say("/approve", **how) for how in ({"edited": True}, {"bot": True}, {"sender": 99})]
    assert results == ["ignored", "bot", "unmapped"]
    assert source.last.sender == "99"
    assert not Comment.objects.filter(issue=issue).exists()


def test_plain_comments_and_near_misses_are_stored_once(issue, source):
    message = source.sender.comment("Reading it now")
    assert [source.deliver(message), source.replay(), source.deliver(message)] == [*2 * ["commented"], "duplicate"]
    assert source.say("LGTM") == "near_miss"
    assert Comment.objects.filter(issue=issue).count() == 2


def test_the_fence_holds_and_a_replay_counts_once_it_is_down(team, issue, source):
    holder = team.qa.take(issue)
    assert source.say("/approve") == "fenced"
    assert not Comment.objects.filter(issue=issue).exists()
    ok(holder.release(issue))
    assert [source.replay(), source.replay()] == ["decided", "decided"]
    assert team.decisions(issue) == ["approved"]


def test_authors_outsiders_viewers_and_paused_agents_do_not_decide(team, issue, source):
    viewer, paused = team.member(), team.bot()
    for external_id, who in enumerate([team.dev, team.bot(), viewer, paused], start=20):
        source.map(who, external_id)
    ok(team.admin.send("PATCH", f"{team.url}/members/{viewer.id}", {"role": "viewer"}))
    ok(team.admin.post(f"/agents/{paused.id}/pause"))
    assert {source.say("/approve", sender=external_id) for external_id in range(20, 24)} == {"not_a_decider"}
    assert source.last.detail == "The agent is paused."
    assert team.decisions(issue) == []


def test_a_replay_judges_a_stored_verdict_again_without_storing_it_again(team, issue):
    peer = team.bot("Peer")
    source = Source(team, reviewer=peer, issue=issue)
    assert [source.say("/approve"), source.replay()] == 2 * ["not_a_decider"]
    assert Comment.objects.filter(issue=issue).count() == 1
    ok(team.admin.say(issue, f"{peer.link} please decide"))
    assert source.replay() == "decided"


def test_a_standard_source_names_its_issue_within_its_company(team, issue):
    source = Source(team, Standard(team.row(issue).identifier.lower()), team.qa)
    assert source.say("/approve", revision=A) == "stale"
    message = source.sender.comment("/approve")
    assert [source.deliver(message), source.deliver(message)] == ["decided", "duplicate"]
    assert {source.say("/approve", issue=other) for other in (Team().review(), "no such thing")} == {"unlinked"}
    assert source.deliver(Message("", {"type": "ping"})) == "ping"


def test_what_cannot_be_read_or_stored_is_recorded(source):
    assert source.deliver(Message("issue_comment", {"action": "created"})) == "malformed"
    assert source.last.detail == "repository: Field required"
    assert source.say("a" * (2**20 + 1)) == "malformed"


def test_a_failure_is_recorded_and_holds_up_no_other_delivery(team, issue, source):
    def fail(error, delivery):
        raise error

    ok(source.post(source.sender.comment("/approve")))
    for passing in (OperationalError, ConnectorException):
        with pytest.raises(passing):
            deliveries.process_next(source.id, partial(fail, passing()))
    assert deliveries.process_next(source.id, partial(fail, KeyError()))
    failed = IncomingDelivery.objects.get()
    assert (failed.result, source.say("Hello"), source.replay(failed)) == ("failed", "commented", "decided")


def test_racing_repeats_of_a_comment_that_did_not_count_store_it_once(racing_team):
    source = Source(racing_team, Standard(racing_team.review()))
    assert source.say("Reading it") == "unmapped"
    identity = ForgeIdentity.objects.get(id=source.map(racing_team.qa)["id"])
    remark = provider_named("standard").read("", bytes(source.last.body))
    effects = race(*4 * [partial(transaction.atomic(take_remark), source.last, remark, None, identity)])
    assert sorted(effect.result for effect in effects) == ["commented", *3 * ["duplicate"]]


def test_racing_deliveries_and_workers_store_each_comment_once(racing_team):
    team = racing_team
    issue = team.review(stage(team.qa), stage(team.qa))
    sources = [Source(team, reviewer=team.qa, issue=issue) for _ in range(3)] * 2
    messages = [sources[0].sender.comment(text) for text in ("Reading it", "/approve")]

    def deliver_and_work(source):
        for message in messages:
            ok(source.post(message))
            jobs.process(source.id)

    race(*(partial(deliver_and_work, source) for source in sources))
    results = sorted(IncomingDelivery.objects.values_list("result", flat=True))
    assert results == ["commented", "decided", *10 * ["duplicate"]]
    assert Comment.objects.filter(issue=issue).count() == 2
