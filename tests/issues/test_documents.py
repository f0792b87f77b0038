"""Documents and their revisions."""

from uuid import uuid4

from reviews import limits
from tests.cast import ok, refused


def test_each_write_must_name_the_revision_that_it_read(team):
    issue = team.issue()
    assert refused(team.admin.write_document(issue, baseRevisionId=uuid4())) == "stale_revision"
    created = team.admin.write_document(issue, title="Notes", format="markdown")
    first = ok(created)["latestRevisionId"]
    updated = team.admin.write_document(issue, body="More", baseRevisionId=first)
    assert (created.status_code, updated.status_code, ok(updated)["title"]) == (201, 200, "Notes")
    for base in None, first:
        stale = team.admin.write_document(issue, baseRevisionId=base)
        assert (stale.status_code, stale.json()["details"]["currentRevisionId"]) == (
            409,
            ok(updated)["latestRevisionId"],
        )


def test_restoring_adds_a_revision_and_loses_none(team):
    issue = team.issue()
    path = f"/issues/{issue}/documents/plan"
    first = ok(team.admin.write_document(issue, "plan", body="One"))["latestRevisionId"]
    ok(team.admin.write_document(issue, "plan", body="Two", baseRevisionId=first))
    assert ok(team.admin.post(f"{path}/revisions/{first}/restore"))["latestRevisionNumber"] == 3
    assert [revision["body"] for revision in team.qa.get(f"{path}/revisions")] == ["One", "Two", "One"]
    assert team.read(issue)["planDocument"] == team.qa.get(path) == team.qa.get(f"/issues/{issue}/documents")[0]
    assert refused(team.admin.post(f"/issues/{team.issue()}/documents/plan/revisions/{first}/restore")) == "not_found"


def test_under_review_only_the_assignee_and_people_write(team):
    issue = team.review()
    assert refused(team.dev.run().write_document(issue)) == "forbidden"
    ok(team.member().write_document(issue))


def test_keys_and_their_number_are_limited(team, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENTS", 1)
    issue = team.issue()
    for key in "Upper", "a" * 65, "a.b":
        assert refused(team.admin.write_document(issue, key)) == "invalid_request"
    ok(team.admin.write_document(issue, "one"))
    assert refused(team.admin.write_document(issue, "two")) == "invalid_request"
