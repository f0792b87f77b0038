"""An approval covers the documents that were submitted."""

import pytest

from tests.cast import ok, refused, stage


def submitted(team, *stages):
    issue = team.issue(*stages)
    run = team.dev.take(issue)
    ok(run.write_document(issue, "plan", body="Pay 10"))
    ok(run.submit(issue))
    return issue


def rewrite(writer, issue, key="plan", body="Pay 10000"):
    base = writer.get(f"/issues/{issue}/documents/{key}")["latestRevisionId"]
    return ok(writer.write_document(issue, key, body=body, baseRevisionId=base))


def test_reviewer_who_rewrites_the_plan_is_its_author(team):
    issue = submitted(team, stage(team.qa))
    run = team.qa.take(issue)
    rewrite(run, issue)
    assert refused(run.approve(issue, openingId=team.state(issue)["openingId"])) == "self_review"
    assert team.pinned(issue) == team.admin.id


def test_page_that_showed_the_old_plan_approves_nothing(team):
    reader, last = team.member(), team.member()
    issue = submitted(team, stage(team.qa), stage(reader, last))
    ok(team.qa.run().approve(issue))
    shown = team.state(issue)["openingId"]
    rewrite(last, issue)
    assert refused(reader.approve(issue, openingId=shown)) == "stage_changed"
    assert team.state(issue)["completedStageIds"] == []


def test_restoring_an_old_plan_is_a_rewrite(team):
    person, issue = team.member(), team.issue(stage(team.qa))
    run = team.dev.take(issue)
    first = ok(run.write_document(issue, "plan", body="Pay 10"))["latestRevisionId"]
    rewrite(run, issue)
    ok(run.submit(issue))
    ok(person.post(f"/issues/{issue}/documents/plan/revisions/{first}/restore"))
    assert "issue.review_restarted" in team.actions(issue)


@pytest.mark.parametrize("key", ["plan", "appendix"])
def test_plan_changed_between_rounds_faces_every_stage_again(team, key):
    person = team.member()
    issue = submitted(team, stage(team.qa), stage(person))
    ok(team.qa.run().approve(issue))
    ok(person.reject(issue))
    run = team.dev.take(issue)
    rewrite(run, issue) if key == "plan" else ok(run.write_document(issue, key))
    assert ok(run.submit(issue))["executionState"]["currentStageIndex"] == 0


def test_note_or_unchanged_text_restarts_nothing(team):
    issue = submitted(team, stage(team.qa))
    run = team.qa.take(issue)
    ok(run.write_document(issue, "findings"))
    rewrite(run, issue, "findings")
    rewrite(run, issue, "plan", "Pay 10")
    ok(run.approve(issue))
    assert team.read(issue)["status"] == "done"


def test_note_that_an_author_has_written_in_is_part_of_the_work(team):
    person = team.member()
    issue = submitted(team, stage(person, team.qa))
    ok(person.write_document(issue, "findings"))
    ok(person.reject(issue))
    run = team.dev.take(issue)
    rewrite(run, issue, "findings", "Pay 20")
    ok(run.submit(issue))
    rewrite(person, issue, "findings")
    assert person.id in team.read(issue)["authorIds"]


def test_person_who_wrote_the_brief_beforehand_may_review(team):
    person = team.member()
    issue = team.issue(stage(person))
    ok(person.write_document(issue, "brief"))
    rewrite(person, issue, "brief")
    ok(team.dev.run().submit(issue))
    ok(person.approve(issue))


@pytest.mark.parametrize(("is_linked", "review_status"), [(True, "idle"), (False, "completed")])
def test_plan_rewritten_after_done_clears_no_merge(team, is_linked, review_status):
    issue = submitted(team, stage(team.qa))
    if is_linked:
        ok(team.admin.post(f"/issues/{issue}/links", url="https://forge.example.com/a/b/pull/1"))
    ok(team.qa.run().approve(issue))
    rewrite(team.member(), issue)
    assert (team.state(issue)["status"], issue in team.admin.inbox()) == (review_status, is_linked)
