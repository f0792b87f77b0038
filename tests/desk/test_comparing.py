"""What has changed since a reader's own decision, any two revisions, and the far end of every list."""

import pytest

from reviews.models import Document
from tests.cast import ok, stage
from tests.desk.test_change import diff_of, links, report, shown
from tests.desk.visitors import at, next_part
from tracker.admin.diffs import MAX_LINES, diff
from tracker.admin.pages import change_page, issue_page, waits


def write(caller, issue, body, key="plan", **more):
    base = Document.objects.filter(issue=issue, key=key).values_list("latest_id", flat=True).first()
    return ok(caller.write_document(issue, key, body=body, baseRevisionId=base, **more))


@pytest.fixture
def planned(team):
    """An issue with a plan, which waits for the admin and then for `qa`."""
    issue = team.issue(stage(team.admin), stage(team.qa))
    run = team.dev.take(issue)
    write(run, issue, "kept\nfirst")
    ok(run.submit(issue))
    return issue


def test_an_agents_round_hides_nothing_from_a_person(team, admin):
    issue = team.issue(stage(team.qa), stage(team.admin))
    for number, rejects in enumerate([team.admin, team.qa.run(), None]):
        run = team.dev.take(issue)
        write(run, issue, f"round {min(number, 1)}")
        ok(run.submit(issue))
        if rejects is team.admin:
            ok(team.qa.run().approve(issue))
        if rejects:
            ok(rejects.reject(issue))
    page = admin.open(at("issue", issue))
    assert "<del>round 0</del><ins>round 1</ins>" in page.html and ", changed since your last decision" in page


@pytest.mark.parametrize(
    ("rewritten", "said"),
    [
        ({"body": "kept\nsecond"}, ", changed since your last decision · Compare revisions kept first second"),
        ({"body": ""}, ", changed since your last decision · Compare revisions kept first"),
        ({"body": "kept\nfirst", "title": "New"}, "Its title was"),
        ({"body": "kept\nfirst"}, ", unchanged since your last decision"),
    ],
)
def test_a_document_rewritten_after_an_approval_is_compared_by_its_content(team, admin, planned, rewritten, said):
    ok(team.admin.approve(planned))
    write(team.member(), planned, **rewritten)
    assert said in admin.open(at("issue", planned))


def test_nothing_is_folded_for_a_reader_who_has_not_decided(team, admin):
    run = team.dev.take(issue := team.issue(stage(team.qa)))
    write(run, issue, "The plan")
    ok(run.submit(issue))
    ok(team.qa.run().reject(issue))
    assert "<details open><summary>The whole document" in admin.open(at("issue", issue)).html


def test_the_diff_of_every_document_can_be_reached(team, admin):
    run, keys = team.dev.take(issue := team.issue(stage(team.admin))), "abcdefg"
    for key in keys:
        write(run, issue, f"old {key}", key)
    ok(run.submit(issue))
    ok(team.admin.reject(issue))
    run = team.dev.take(issue)
    for key in keys:
        write(run, issue, "a draft", key)
        write(run, issue, f"new {key}", key)
    page = admin.open(at("issue", issue))
    html = page.html + "".join(admin.open(url).html for url in links(page, "Show what changed"))
    assert all(f"<del>old {key}</del><ins>new {key}</ins>" in html for key in keys)


def test_any_two_revisions_of_a_document_are_compared(team, admin):
    issue = team.issue()
    for body in ("one", "two", "three", "three\n"):
        url = at("document", write(team.admin, issue, body)["id"])
    assert "<del>three</del><ins>one</ins>" in admin.open(f"{url}?from=3&to=1").html
    assert "<del>one</del><ins>two</ins>" in admin.open(f"{url}?to=2").html
    assert "Only the ends of lines differ" in admin.open(url) and "are the same" in admin.open(f"{url}?from=2&to=2")
    for bad in ("0", "5", "-1", "x", "9" * 40):
        page = admin.open(f"{url}?from={bad}")
        assert page.status == 400 and "numbered from 1 to 4" in page


def test_a_long_document_is_compared():
    lines = [str(number) for number in range(3 * MAX_LINES)]
    old = "\n".join(lines)
    assert [line for line in diff(old, old.replace("\n77\n", "\nx\n")) if line[0] != "same"] == [
        ("removed", "77"),
        ("added", "x"),
    ]
    assert {("added", "first"), ("added", "last")} <= set(diff(old, f"first\n{old}\nlast"))


def test_any_two_revisions_of_the_change_are_compared(team, admin):
    issue = team.review(stage(team.admin), revision="r0")
    for revision in ("r1", "r2", "r3"):
        ok(team.dev.run().edit(issue, revision=revision))
        report(team, issue, diff_of("a.txt", ["base"], [revision]), revision)
    assert admin.open(at("issue", issue)).html.count('<option value="r') == 6
    page = admin.open(f"{at('issue', issue, 'diff')}?since=r1&revision=r2")
    assert (shown(page, "removed"), shown(page, "added")) == (["r1"], ["r2"]) and "from r1 to r2" in page


def test_every_list_leads_to_its_end(team, admin, monkeypatch):
    for module, size in ((issue_page, "CHILDREN"), (waits, "RUNS_SHOWN"), (change_page, "FINDINGS")):
        monkeypatch.setattr(module, size, 1)
    issue, runs = team.issue(), []
    for place in ("first", "last"):
        runs.append(team.dev.take(issue))
        ok(runs[-1].release(issue))
        ok(team.admin.edit(issue, assigneeAgentId=team.dev.id))
        team.issue(parentId=issue, title=f"The {place} child")
        team.issue(blockedByIssueIds=[issue], title=f"The {place} dependant")
        ok(team.admin.post(f"/issues/{issue}/findings", body=f"The {place} finding"))
    url = at("issue", issue)
    page = admin.open(url)
    ends = {"children": "The last child", "blocks": "The last dependant", "findings": "The last finding"}
    ends["runs"] = at("run", runs[0].id)
    assert "2 open" in page and not any(end in page.html for end in ends.values())
    for name in ends:
        page = admin.open(url + next_part(page, name))
    assert all(end in page.html for end in ends.values())
    assert admin.open(f"{url}?children=x&runs=-1&findings={'9' * 40}").status == 200
