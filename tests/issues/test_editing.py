"""Who may write what, in each status."""

import pytest

from tests.cast import Team, ok, refused, stage


def test_new_issue_has_an_identifier_and_sensible_defaults(team):
    bare = ok(team.admin.post(f"{team.url}/issues", title="Bare"))
    assert (bare["identifier"], bare["status"], bare["priority"]) == (
        f"{team.company.issue_prefix}-1",
        "backlog",
        "medium",
    )
    assert bare["createdByUserId"] == bare["responsibleUserId"] == team.admin.id
    assert team.admin.get(f"/issues/{bare['identifier'].lower()}")["id"] == bare["id"]
    child = ok(team.dev.run().post(f"/issues/{bare['id']}/children", title="Child", assigneeAgentId=team.qa.id))
    assert (child["status"], child["parentId"], child["responsibleUserId"]) == ("todo", bare["id"], team.admin.id)


def test_agent_that_creates_work_in_progress_holds_it(team):
    run = team.dev.run()
    assert team.read(team.issue(by=run, status="in_progress", assigneeAgentId=None))["checkoutRunId"] == run.id
    for_another = run.post(f"{team.url}/issues", title="Yours", status="done", assigneeAgentId=team.qa.id)
    assert refused(for_another) == "issue_locked"
    assert team.read(team.issue())["issueNumber"] == 2


def test_assignee_its_managers_and_the_creator_edit_waiting_work(team):
    lead, creator = team.bot(), team.bot()
    worker = team.bot(manager=team.bot(manager=lead))
    issue = team.issue(by=creator.run(), assigneeAgentId=worker.id)
    for editor in worker, lead, creator:
        assert ok(editor.run().edit(issue, title=editor.id))["changes"]["title"]["to"] == editor.id
    for outsider in team.qa, team.bot(manager=worker):
        assert refused(outsider.run().edit(issue, title="Mine")) == "forbidden"
        assert refused(outsider.run().write_document(issue)) == "forbidden"
        assert refused(outsider.run().release(issue)) == "forbidden"


def test_starting_or_submitting_does_a_checkout_first(team):
    unassigned, run = team.issue(assigneeAgentId=None), team.qa.run()
    assert ok(run.edit(unassigned, status="in_progress"))["checkoutRunId"] == run.id
    assert refused(run.submit(team.issue(by=run))) == "issue_locked"
    assert ok(run.edit(team.issue(by=run), status="in_progress", assigneeAgentId=team.qa.id))["checkoutRunId"] == run.id
    assert refused(run.edit(team.issue(), status="in_progress", assigneeAgentId=team.qa.id)) == "forbidden"
    assert refused(team.dev.run().submit(team.issue(blockedByIssueIds=[unassigned]))) == "blocked"


def test_submitting_with_the_reviewer_as_assignee_does_not_make_it_an_author(team):
    issue = team.issue(stage(team.qa))
    assert ok(team.dev.run().edit(issue, status="in_review", assigneeAgentId=team.qa.id))["authorIds"] == [team.dev.id]


def test_agents_never_change_the_responsible_person_or_cancel_reviewed_work(team):
    run, person = team.dev.run(), team.member()
    assert refused(run.edit(team.issue(), responsibleUserId=person.id)) == "forbidden"
    assert refused(run.post(f"{team.url}/issues", title="New", responsibleUserId=person.id)) == "forbidden"
    assert refused(run.edit(team.issue(stage(team.qa)), status="cancelled")) == "policy_protected"
    assert ok(run.edit(team.issue(), status="cancelled"))["cancelledAt"]


@pytest.mark.parametrize(
    "edit", [{"title": "Mine"}, {"assigneeAgentId": None}, {"priority": "low"}, {"workspace": "w"}]
)
def test_agents_edit_nothing_under_review_but_people_do(team, edit):
    issue = team.review()
    holder = team.qa.take(issue)
    assert refused(holder.edit(issue, **edit)) == refused(team.dev.run().edit(issue, **edit)) == "forbidden"
    assert refused(holder.edit(issue, status="done", comment="Fine", **edit)) == "forbidden"
    assert ok(team.member().edit(issue, **edit))["status"] == "in_review"


def test_decision_may_resend_what_it_read(team):
    issue = team.review()
    read = {name: value for name, value in team.read(issue).items() if name in ("title", "executionPolicy", "priority")}
    assert ok(team.qa.run().edit(issue, status="done", comment="Fine", **read))["status"] == "done"


def test_closed_issue_takes_only_comments_from_agents(team):
    issue, run = team.issue(status="done"), team.dev.run()
    for reply in run.edit(issue, title="Mine"), run.write_document(issue), run.release(issue):
        assert refused(reply) == "forbidden"
    ok(run.say(issue, "For the record"))


def test_viewer_reads_and_changes_nothing(team):
    issue, viewer = team.issue(), team.member("viewer")
    assert viewer.get(f"/issues/{issue}")["id"] == issue
    attempts = (
        viewer.say(issue, "Hello"),
        viewer.edit(issue, title="Mine"),
        viewer.post(f"{team.url}/issues", title="New"),
    )
    assert {refused(reply) for reply in (*attempts, viewer.write_document(issue), viewer.release(issue))} == {
        "forbidden"
    }


def test_assigning_one_kind_replaces_the_other(team):
    issue, person = team.issue(), team.member()
    assert ok(team.admin.edit(issue, assigneeUserId=person.id))["assigneeAgentId"] is None
    assert ok(team.admin.edit(issue, assigneeAgentId=None))["assigneeUserId"] == person.id
    assert ok(team.admin.edit(issue, assigneeUserId=None))["assigneeUserId"] is None
    assert refused(team.admin.edit(issue, assigneeUserId=person.id, assigneeAgentId=team.qa.id)) == "invalid_request"


def test_nothing_in_another_company_can_be_named(team):
    issue, others = team.issue(), Team()
    theirs = others.issue()
    for field, value in {
        "assigneeAgentId": others.dev.id,
        "assigneeUserId": others.admin.id,
        "responsibleUserId": others.admin.id,
        "parentId": theirs,
        "blockedByIssueIds": [theirs],
    }.items():
        created = team.admin.post(f"{team.url}/issues", title="New", **{field: value})
        for reply in created, team.admin.edit(issue, **{field: value}):
            assert (refused(reply), reply.json()["details"]["field"]) == ("not_found", field)
    ok(team.admin.say(issue, f"{others.qa.link} have a look"))
    assert others.qa.inbox() == {}


def test_edit_from_a_stale_page_is_refused(team):
    issue = team.review(stage(team.qa), stage(team.admin))
    shown = team.state(issue)["openingId"]
    ok(team.qa.run().approve(issue))
    assert refused(team.admin.edit(issue, status="cancelled", openingId=shown)) == "stage_changed"
