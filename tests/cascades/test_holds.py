"""Preview, pause, resume, cancel and restore, where no workspace has to be rolled back."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from reviews.actions.sweep import sweep
from reviews.models import Issue, Opening, Recovery, Role, Wake
from reviews.models.cascades import TreeHold
from tests.cascades.support import ask, cascade, held, jobs, start, statuses
from tests.cast import Team, ok, refused, stage


def test_a_preview_tells_what_would_happen_and_changes_nothing(team):
    root = team.issue()
    child, done = team.issue(parentId=root), team.issue(parentId=root, status="done")
    grandchild = team.issue(parentId=child, workspace="a")
    run = team.dev.take(grandchild)
    preview = ok(team.admin.post(f"/issues/{root}/tree-control/preview", mode="cancel"))
    assert [(row["id"], row["depth"]) for row in preview["issues"]] == [(root, 0), (child, 1), (grandchild, 2)]
    assert [(row["id"], row["skipReason"]) for row in preview["skippedIssues"]] == [(done, "finished")]
    assert [(row["id"], row["issueId"]) for row in preview["activeRuns"]] == [(run.id, grandchild)]
    assert "no workspace hook" in preview["warnings"][0]
    assert (preview["totals"]["affectedIssues"], preview["refusal"]) == (3, None)
    assert (TreeHold.objects.count(), run.row.status) == (0, "running")


def test_only_a_person_of_the_company_who_may_write_controls_a_tree(team):
    root = team.issue()
    url = start(team, root, "pause")
    outsider = Team()
    for caller, code in (
        (team.dev.run(), "forbidden"),
        (team.member(Role.VIEWER), "forbidden"),
        (outsider.admin, "not_found"),
    ):
        assert refused(caller.post(f"/issues/{root}/tree-control/preview", mode="resume")) == code
        assert refused(caller.post(f"/issues/{root}/tree-holds", mode="resume")) == code
        assert refused(caller.post(f"{url}/release")) == refused(caller.post(f"{url}/retry")) == code
    assert refused(outsider.admin.send("GET", url.replace(root, outsider.issue()))) == "not_found"
    assert refused(team.admin.send("GET", url.replace(root, team.issue()))) == "not_found"
    assert (
        refused(ask(team, root, "explode")) == refused(ask(team, root, "pause", graceSeconds=-1)) == "invalid_request"
    )
    assert ok(team.member().post(f"{url}/release"))["status"] == "released"


def test_a_paused_tree_cannot_be_claimed_changed_or_added_to(team):
    root, outside = team.issue(), team.issue(status="backlog")
    working, review = team.issue(parentId=root), team.review(parentId=root)
    done = team.issue(parentId=root, status="done")
    holder = team.dev.take(working)
    url = start(team, root, "pause")
    assert holder.row.status == "cancelled"
    attempts = [
        team.dev.run().checkout(root),
        team.dev.run().write_document(working),
        team.qa.run().approve(review),
        team.qa.run().say(review, "/approve"),
        team.admin.edit(working, parentId=None),
        team.admin.edit(outside, parentId=root),
        team.admin.edit(done, status="todo"),
        team.admin.post(f"{team.url}/issues", title="Late", parentId=done),
    ]
    assert {refused(attempt) for attempt in attempts} == {"tree_held"}
    assert team.dev.run().claim_next().status_code == 204
    ok(team.admin.say(working, "On hold while we think"))
    assert team.admin.get(f"/issues/{review}/tree-control/state")["activePauseHold"]["rootIssueId"] == root

    assert ok(team.admin.post(f"{url}/release"))["status"] == "released"
    assert team.admin.get(f"/issues/{review}/tree-control/state")["activePauseHold"] is None
    assert team.actions(review)[-1] == "issue.hold_lifted"
    ok(team.dev.run().checkout(working))
    ok(team.qa.run().approve(review))


def test_cascades_never_overlap_and_resume_ends_the_pauses_below(team):
    root = team.issue()
    child = team.issue(parentId=root)
    leaf = team.issue(parentId=child)
    url = start(team, child, "pause")
    for issue, mode in ((root, "cancel"), (root, "pause"), (child, "pause"), (leaf, "cancel"), (leaf, "resume")):
        assert refused(ask(team, issue, mode)) == "tree_held"
    assert ok(team.admin.post(f"/issues/{root}/tree-control/preview", mode="cancel"))["refusal"]["code"] == "tree_held"
    start(team, root, "resume")
    assert (team.admin.get(url)["status"], held(team, [root, child, leaf])) == ("released", [False] * 3)


def test_a_pause_does_not_use_up_a_reviewers_time(team):
    review = team.review(stage(team.qa, deadlineSeconds=3600))
    url = start(team, review, "pause")
    TreeHold.objects.update(created_at=F("created_at") - timedelta(hours=2))
    Issue.objects.update(deadline_at=F("deadline_at") - timedelta(hours=2))
    sweep()
    ok(team.admin.post(f"{url}/release"))
    sweep()
    assert team.pinned(review) == team.qa.id


def test_the_time_that_a_pause_gave_back_outlasts_a_move_of_the_pin(team):
    second = team.bot()
    review = team.review(stage(team.qa, second, approvalsNeeded=2, deadlineSeconds=3600))
    url = start(team, review, "pause")
    earlier = timedelta(hours=2)
    TreeHold.objects.update(created_at=F("created_at") - earlier)
    Issue.objects.update(opened_at=F("opened_at") - earlier, deadline_at=F("deadline_at") - earlier)
    ok(team.admin.post(f"{url}/release"))
    ok(team.qa.run().approve(review))
    sweep()
    assert team.pinned(review) == second.id


def test_releasing_a_finished_cancel_does_not_make_it_look_restored(team):
    url = start(team, team.issue(), "cancel")
    assert ok(team.admin.post(f"{url}/release"))["status"] == team.admin.get(url)["status"] == "applied"


def test_a_cancel_is_applied_before_the_reply_and_leaves_finished_issues_alone(team):
    parent = team.issue(assigneeAgentId=team.qa.id)
    root = team.issue(parentId=parent)
    working, done = team.issue(parentId=root), team.issue(parentId=root, status="done")
    holder = team.dev.take(working)
    reply = ask(team, root, "cancel", reason="Wrong plan")
    assert (reply.status_code, ok(reply)["hold"]["status"], jobs().count()) == (201, "applied", 0)
    assert statuses(team, [parent, root, working, done]) == ["todo", "cancelled", "cancelled", "done"]
    assert (holder.row.status, team.read(working)["checkoutRunId"]) == ("cancelled", None)
    assert team.actions(working)[-1] == "issue.cancelled"
    assert Wake.objects.filter(issue=parent, reason="issue_children_completed").count() == 1
    assert ok(team.admin.edit(working, status="todo"))["status"] == "todo"


def test_a_run_with_a_grace_is_asked_to_stop_and_loses_its_lock(team):
    issue = team.issue()
    holder = team.dev.take(issue)
    start(team, issue, "cancel", graceSeconds=60)
    assert ok(holder.post(f"{holder.url}/heartbeat"))["cancelRequest"]["id"]
    assert team.read(issue)["checkoutRunId"] is None


@pytest.mark.parametrize(("on_lost_run", "recovery"), [("retry", "resolved"), ("confirm", "open")])
def test_a_cancelled_holder_is_not_assumed_to_have_exited(team, on_lost_run, recovery):
    bot = team.bot(on_lost_run=on_lost_run)
    issue = team.issue(assigneeAgentId=bot.id)
    holder = bot.take(issue)
    start(team, issue, "cancel")
    sweep()
    assert (holder.row.process_state, Recovery.objects.get().status) == ("uncertain", recovery)


def test_a_cascade_cancels_an_issue_just_as_a_person_would(team):
    def remains(issue):
        own = ("id", "number", "identifier", "stage_id", "frozen_stage_ids")
        row = Issue.objects.values().get(id=issue)
        columns = {name: bool(value) if name in own or name.endswith("_at") else value for name, value in row.items()}
        openings = Opening.objects.filter(issue=issue, closed_at=None)
        recoveries = Recovery.objects.filter(issue=issue, status="open")
        return columns, openings.count(), recoveries.count(), Wake.objects.filter(issue=issue).count()

    def lost():
        team.dev.take(issue := team.issue()).lapse()
        sweep()
        return issue

    for make in (team.issue, team.review, lost):
        alone, in_tree = make(), make()
        ok(team.admin.edit(alone, status="cancelled"))
        start(team, in_tree, "cancel")
        assert remains(in_tree) == remains(alone)


def test_the_queries_of_a_cancel_do_not_grow_with_the_tree(team):
    def queries(size):
        root = team.issue()
        for _ in range(size):
            team.dev.take(team.issue(parentId=root))
            team.qa.take(team.review(parentId=team.issue(parentId=root)))
            team.dev.take(team.issue(parentId=root)).lapse()
        with CaptureQueriesContext(connection) as captured:
            ok(ask(team, root, "cancel"))
        return len(captured)

    assert queries(1) == queries(4)


def test_a_cascade_with_no_workspace_spends_no_query_on_a_hold_that_it_never_placed(team):
    """Other writes wait for its rows meanwhile, and soon give up."""
    root = team.issue()
    team.review(parentId=root)
    for mode in "cancel", "restore":
        with CaptureQueriesContext(connection) as captured:
            ok(ask(team, root, mode))
        assert sum('"hold_id" IN' in query["sql"] for query in captured) == 1


def test_restore_brings_back_the_old_statuses(team):
    root = team.issue(status="backlog")
    children = [team.issue(parentId=root, status=s) for s in ("todo", "blocked", "in_progress", "done", "cancelled")]
    url = start(team, root, "cancel")
    assert ask(team, root, "restore").status_code == 200
    assert statuses(team, [root, *children]) == ["backlog", "todo", "blocked", "todo", "done", "cancelled"]
    assert team.admin.get(url)["status"] == "released"
    assert Wake.objects.filter(issue=children[0], reason="issue_assigned").exists()
    ok(team.dev.run().checkout(children[2]))


def test_restore_leaves_what_was_reopened_since_and_can_start_below_the_root(team):
    root = team.issue()
    again, other = team.issue(parentId=root), team.issue(parentId=root)
    url = start(team, root, "cancel")
    ok(team.admin.edit(again, status="todo"))
    ok(team.admin.edit(again, status="cancelled"))
    start(team, other, "restore")
    assert (statuses(team, [root, other]), team.admin.get(url)["status"]) == (["cancelled", "todo"], "applied")
    start(team, root, "restore")
    assert statuses(team, [root, again, other]) == ["todo", "cancelled", "todo"]


def test_restore_never_skips_a_review(team):
    lead = team.bot()
    pending, sent_back = (team.review(stage(team.qa), stage(lead)) for _ in range(2))
    for issue in (pending, sent_back):
        ok(team.qa.run().approve(issue))
    ok(lead.run().reject(sent_back))
    old_opening = team.state(pending)["openingId"]
    for issue in (pending, sent_back):
        cascade(team, issue, "cancel")
        cascade(team, issue, "restore")

    assert statuses(team, [pending, sent_back]) == ["in_review", "todo"]
    assert refused(lead.run().approve(pending, openingId=old_opening)) == "stage_changed"
    ok(team.dev.run().submit(sent_back))
    for issue in (pending, sent_back):
        assert team.pinned(issue) == team.qa.id
        ok(team.qa.take(issue).approve(issue))
        ok(lead.take(issue).approve(issue))
    assert statuses(team, [pending, sent_back]) == ["done", "done"]


@pytest.mark.parametrize("resubmitted", [False, True])
def test_a_restored_issue_forgets_what_a_reopened_one_does(team, resubmitted):
    reopened, restored = team.review(), team.review()
    for issue in (reopened, restored):
        ok(team.qa.run().reject(issue))
        if resubmitted:
            ok(team.dev.run().submit(issue))
        assert team.row(issue).rounds == 1
        cascade(team, issue, "cancel")
    ok(team.admin.edit(reopened, status="todo"))
    cascade(team, restored, "restore")
    columns = ["rounds", "last_decision_outcome", "passed_stage_ids", "escalated_stage_ids"]
    if not resubmitted:
        columns += ["status", "review_status", "stage_id", "frozen_stage_ids"]
    assert Issue.objects.values(*columns).get(id=restored) == Issue.objects.values(*columns).get(id=reopened)
