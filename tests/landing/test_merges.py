"""Merge stages."""

from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.db.models import F

from reviews.actions.landing import prepare_merge
from reviews.actions.sweep import sweep
from reviews.models import Issue
from reviews.models.forges import ForgeThread
from reviews.models.landing import MERGE_CALL_TIME, Merge
from tests.cast import A_MOMENT_AGO, ok, overlapping, refused, stage
from tests.landing.forge import AUTO, CHECK, MERGE, Forge, flag_of, last_comment, submit_again, where
from tests.webhooks.senders import A, B, Gitea, GitHub, stamp
from tests.webhooks.wiring import ago, run_jobs
from tracker.jobs import landing
from tracker.webhooks.lookups import look_up


def approved(forge, *stages):
    pull = forge.submitted(stage(forge.first), *stages)
    pull.approval = pull.review()
    return pull


def time_passes(rounds=1, seconds=4):
    for _ in range(rounds):
        Merge.objects.update(called_at=F("called_at") - timedelta(seconds=seconds))
        run_jobs(even_later=True)


def test_done_means_merged_and_only_then_do_dependants_start(team, forge):
    pull = approved(forge, MERGE)
    dependant = team.issue(blockedByIssueIds=[pull.issue])
    assert (where(team, pull.issue), forge.status(), team.pinned(pull.issue)) == ("merge", "success", team.admin.id)
    assert refused(team.admin.approve(pull.issue)) == "not_a_decider"
    assert refused(team.dev.run().checkout(dependant)) == "blocked"
    pull.close(merged=True)
    assert (where(team, pull.issue), forge.status(), forge.merges) == ("done", "success", [])
    ok(team.dev.run().checkout(dependant))


def test_baton_merges_once_and_after_its_status_is_green(team, forge):
    pull = approved(forge, AUTO | {"method": "squash"})
    pull.close(merged=True), forge.reconcile(), time_passes()
    assert (where(team, pull.issue), forge.merges) == ("done", [A])
    calls = [call.json.get("state") or call.path.rpartition("/")[2] for call in forge.api.calls]
    assert calls.index("success") < calls.index("merge") and calls.count("merge") == 1
    assert "squash" in str(forge.written("/merge"))
    assert team.actions(pull.issue)[-4:] == [
        "issue.merge_started",
        "issue.merged",
        "issue.stage_passed",
        "issue.completed",
    ]


def test_a_push_that_races_the_call_is_not_merged(team, forge):
    pull = forge.submitted(stage(forge.first), AUTO)
    forge.before_merge = lambda: pull.push(B, lost=True)
    pull.review(), time_passes()
    assert (forge.merges, where(team, pull.issue), pull.row.revision) == ([], "review", B)


@pytest.mark.parametrize("lost", ["push", "retarget", "dismissal", "red", "cancel"])
def test_what_no_webhook_told_of_stops_the_merge(team, github, lost):
    github.check("success")
    pull = github.submitted(CHECK, stage(github.first), AUTO)
    github.merge_replies = [(502, {})]
    approval = pull.review()
    {
        "push": lambda: pull.push(B, lost=True),
        "retarget": lambda: pull.retarget(lost=True),
        "dismissal": lambda: pull.dismiss(approval, lost=True),
        "cancel": lambda: github.say_unheard("/approve cancel"),
        "red": lambda: github.check("failure", lost=True),
    }[lost]()
    time_passes(2)
    assert (github.merges, len(github.written("/merge"))) == ([], 1)
    assert where(team, pull.issue) == {"push": "check", "red": "in_progress"}.get(lost, "review")


def test_an_answer_that_is_lost_does_not_merge_twice(team, github):
    pull = github.submitted(stage(github.first), AUTO)
    github.before_merge, github.merge_replies = lambda: setattr(pull.maker, "state", "merged"), [(504, {})]
    pull.review(), time_passes()
    assert (where(team, pull.issue), len(github.written("/merge"))) == ("done", 1)


def test_a_success_that_the_forge_does_not_bear_out_is_not_done(team, github):
    github.merge_replies = [(200, {"merged": True})]
    pull = approved(github, AUTO)
    time_passes(2)
    assert (where(team, pull.issue), len(github.written("/merge"))) == ("merge", 1)


@pytest.mark.parametrize("after_the_call", [False, True])
def test_a_worker_that_dies_merges_once_and_nobody_is_told_that_they_stopped_it(
    team, github, monkeypatch, after_the_call
):
    async def dies(*arguments, merge=landing._merge):
        if after_the_call:
            await merge(*arguments)
        raise InterruptedError

    pull = github.submitted(stage(github.first), AUTO)
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):  # noqa: PT012
        patch.setattr(landing, "_merge", dies)
        pull.review()
    (vote,) = team.decisions(pull.issue, "id")
    assert refused(github.first.withdraw(pull.issue, vote)) == "merge_under_way"
    assert refused(github.first.reject(pull.issue)) == "merge_under_way"
    assert refused(team.admin.edit(pull.issue, status="cancelled")) == "merge_under_way"
    github.reconcile(), time_passes()
    assert github.merges == [A] * after_the_call
    Merge.objects.update(called_at=F("called_at") - MERGE_CALL_TIME)
    time_passes()
    assert (where(team, pull.issue), github.merges, len(github.written("/merge"))) == ("done", [A], 1)


def test_a_withdrawal_between_calls_stops_the_merge(team, github):
    github.merge_replies = [(502, {})]
    pull = approved(github, AUTO)
    ok(github.first.withdraw(pull.issue, team.decisions(pull.issue, "id")[0]))
    time_passes(2)
    assert (github.merges, where(team, pull.issue), github.status()) == ([], "review", "pending")


@pytest.mark.parametrize("last", [MERGE, AUTO])
def test_a_conflict_goes_back_to_the_author(team, forge, last):
    pull = forge.submitted(stage(forge.first), last)
    pull.more = {"mergeable": False, "has_conflicts": True}
    pull.review()
    if forge.kind is Gitea:  # which says so too while it is still testing
        assert where(team, pull.issue) == "merge"
        ForgeThread.objects.update(unmergeable_since=F("unmergeable_since") - timedelta(seconds=10))
        time_passes()
    assert (where(team, pull.issue), forge.merges, team.state(pull.issue)["changesRequestedCount"]) == (
        "in_progress",
        [],
        1,
    )
    assert "conflicts" in last_comment(team, pull.issue)["body"] and pull.issue in team.dev.inbox()
    pull.more = {}
    pull.push(B), submit_again(pull)
    assert where(team, pull.issue) == "review"


def test_gitea_still_testing_is_no_conflict(team, forge_of):
    gitea = forge_of(Gitea)
    pull = gitea.submitted(stage(gitea.first), AUTO)
    pull.more = {"mergeable": False}
    pull.review()
    pull.more = {"mergeable": True}
    time_passes()
    assert (where(team, pull.issue), gitea.merges) == ("done", [A])


def test_a_conflict_that_only_the_call_finds_goes_back_too(team, github):
    github.merge_replies = [(405, {"message": "Pull Request has merge conflicts"})]
    assert where(team, approved(github, AUTO).issue) == "in_progress"


@pytest.mark.parametrize(("status", "calls"), [(403, 1), (401, 1), (405, 3)])
def test_a_refusal_that_the_author_cannot_mend_goes_to_a_person(team, github, status, calls):
    github.merge_replies = [(status, {"message": "Two approving reviews are required."})] * calls
    pull = approved(github, AUTO)
    time_passes(2)
    assert (where(team, pull.issue), team.state(pull.issue)["escalated"], github.merges) == ("merge", True, [])
    assert pull.issue in team.admin.inbox() and "Two approving" in last_comment(team, pull.issue)["body"]
    github.reconcile(), time_passes(seconds=60)  # once the cause is mended
    assert (where(team, pull.issue), github.merges) == ("done", [A])


def test_what_baton_cannot_merge_goes_to_a_person(team, forge_of):
    without_pull_request = team.review(AUTO, revision=A)
    without_token = approved(forge_of(GitHub, token=""), AUTO).issue
    gitea = forge_of(Gitea)
    two = gitea.submitted(stage(gitea.first), AUTO)
    gitea.open(two.issue, target="production"), two.review()
    elsewhere = gitea.submitted(stage(team.qa), AUTO, head="c" * 40).issue
    ok(team.dev.run().edit(elsewhere, revision=B)), ok(team.qa.run().approve(elsewhere))
    time_passes(2)
    assert ({without_pull_request, without_token, two.issue, elsewhere}, gitea.merges) == (set(team.admin.inbox()), [])


@pytest.mark.parametrize("last", [MERGE, AUTO])
def test_a_pull_request_that_is_closed_goes_to_a_person_until_it_is_reopened(team, forge, last):
    pull = forge.submitted(stage(team.qa), last)
    pull.close()
    assert flag_of(team, pull.issue) == "closed_unmerged" and "issue.pull_request_closed" in team.actions(pull.issue)
    ok(team.qa.run().approve(pull.issue)), time_passes()
    assert (where(team, pull.issue), team.state(pull.issue)["escalated"], forge.merges) == ("merge", True, [])
    pull.maker.state = "open"
    forge.reconcile(), time_passes()
    assert (flag_of(team, pull.issue), where(team, pull.issue)) == (None, "done" if last is AUTO else "merge")


def test_a_merge_before_the_review_is_not_done_until_a_person_has_seen_it(team, forge):
    pull = forge.submitted(stage(team.qa), MERGE)
    pull.close(merged=True)
    assert "issue.merged_unreviewed" in team.actions(pull.issue)
    ok(team.qa.run().approve(pull.issue))
    assert (where(team, pull.issue), flag_of(team, pull.issue)) == ("merge", "merged_early")
    assert ok(team.admin.send("DELETE", f"/issues/{pull.issue}/flag"))["status"] == "done"


def test_an_early_merge_is_known_by_its_time_when_its_webhook_is_lost(team, github):
    pull = github.submitted(stage(team.qa), MERGE)
    pull.maker.state, pull.more = "merged", {"merged_at": stamp(ago(30))}
    ok(team.qa.run().approve(pull.issue)), run_jobs()
    assert (where(team, pull.issue), flag_of(team, pull.issue)) == ("merge", "merged_early")


@pytest.mark.parametrize("lost", ["red", "dismissal", "objection", "red afterwards"])
def test_a_persons_merge_counts_only_if_all_still_held(team, forge, lost):
    forge.check("success", at=ago(60))
    pull = forge.submitted(CHECK, stage(forge.first), MERGE)
    approval = pull.review()
    if lost == "dismissal":
        pull.dismiss(approval, lost=True)
    elif lost == "objection":
        forge.say_unheard("/request-changes It loses data")
    else:
        forge.check("failure", at=ago(-5 if "afterwards" in lost else 0), lost=True)
    pull.more = {"merged_at": stamp()}
    pull.close(merged=True)
    is_fine = "afterwards" in lost
    assert (where(team, pull.issue) == "done", flag_of(team, pull.issue)) == (
        is_fine,
        None if is_fine else "merged_early",
    )


def test_a_merge_at_another_commit_is_never_done(team, forge):
    pull = approved(forge, MERGE)
    pull.push(B, lost=True), pull.close(merged=True)
    assert flag_of(team, pull.issue) == "merged_other"
    ok(team.admin.send("DELETE", f"/issues/{pull.issue}/flag"))
    assert where(team, pull.issue) != "done"


def test_without_a_token_the_webhook_says_which_commit_was_merged(team, forge_of):
    pull = approved(forge_of(token=""), MERGE)
    pull.push(B, lost=True), pull.close(merged=True)
    assert (where(team, pull.issue), flag_of(team, pull.issue)) == ("merge", "merged_other")


def test_a_merge_into_another_branch_is_not_done(team, forge):
    pull = approved(forge, MERGE)
    pull.retarget(lost=True), pull.close(merged=True)
    assert (where(team, pull.issue), flag_of(team, pull.issue)) == ("review", "merged_early")


def test_linking_what_is_merged_already_does_not_finish_an_issue(team, github):
    other = github.open(team.issue())
    other.close(merged=True), ok(team.admin.edit(other.issue, status="cancelled"))
    issue = team.review(MERGE, revision=A)
    ok(team.dev.run().post(f"/issues/{issue}/links", url=other.maker.url))
    assert (where(team, issue), flag_of(team, issue)) == ("merge", "merged_early")


@pytest.mark.parametrize(("target", "merges"), [("main", [A]), ("production", [])])
def test_an_author_does_not_choose_the_target_after_the_approval(team, github, target, merges):
    issue = team.review(stage(team.qa), AUTO, revision=A)
    ok(team.qa.run().approve(issue))
    github.open(issue, target=target), time_passes()
    assert (github.merges, issue in team.admin.inbox()) == (merges, not merges)


@pytest.mark.parametrize("rival", ["withdrawal first", "withdrawal", "call"])
def test_of_a_call_and_its_rival_at_one_moment_only_the_first_counts(racing_team, rival):
    team = racing_team
    with Forge(team) as github:
        github.merge_replies = [(502, {})]
        pull = approved(github, AUTO)
        Merge.objects.update(called_at=F("called_at") - MERGE_CALL_TIME)
        thread, (vote,) = ForgeThread.objects.select_related("source").get(), team.decisions(pull.issue, "id")
        lookup = async_to_sync(look_up)(thread)

    def call():
        return prepare_merge(thread.id, lookup) is not None

    def withdraw():
        return github.first.withdraw(pull.issue, vote).status_code == 201

    acts = {"withdrawal first": (withdraw, call), "withdrawal": (call, withdraw), "call": (call, call)}
    assert overlapping(*acts[rival]) == (True, False)


def test_a_policy_without_a_merge_stage_takes_no_notice(team, github):
    pull = github.submitted()
    pull.close(merged=True)
    assert (where(team, pull.issue), flag_of(team, pull.issue)) == ("review", None)


def test_a_merge_has_a_deadline_and_can_be_overridden_or_sent_back(team):
    first, second = team.review(MERGE, revision=A), team.review(MERGE, revision=A)
    assert Issue.objects.filter(id=first, deadline_at__isnull=False).update(deadline_at=A_MOMENT_AGO)
    sweep()
    assert (team.state(first)["escalated"], refused(team.admin.approve(first))) == (True, "not_a_decider")
    ok(team.admin.approve(first, override=True)), ok(team.admin.reject(second))
    assert (where(team, first), where(team, second)) == ("done", "in_progress")


def test_nothing_is_merged_while_the_issue_is_on_hold(team, github):
    github.merge_replies = [(502, {})]
    pull = approved(github, AUTO)
    ok(team.admin.post(f"/issues/{pull.issue}/tree-holds", mode="pause"))
    time_passes(2), github.reconcile()
    assert github.merges == []
    ok(team.admin.post(f"/issues/{pull.issue}/tree-holds", mode="resume"))
    time_passes()
    assert github.merges == [A]


def test_an_agent_that_has_merged_says_so_and_a_person_cannot_say_it_for_it(team):
    lander = team.bot()
    issue = team.review(stage(lander, type="merge"), revision=A)
    ok(team.admin.delegate(issue, team.admin))
    assert refused(team.admin.approve(issue)) == "not_a_decider"
    ok(team.admin.delegate(issue, lander))
    ok(lander.take(issue).approve(issue))
    assert where(team, issue) == "done"
