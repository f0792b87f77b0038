import pytest

from reviews import limits
from reviews.actions.sweep import sweep
from reviews.models import Comment
from reviews.queries import history
from tests.cast import ok, stage
from tests.desk.visitors import Visitor, at
from tracker.admin.markdown import MARKS_PER_PAGE, Renderer


def test_approving_passes_the_stage_and_offers_the_next_issue(team, admin):
    first, second = team.review(stage(team.admin)), team.review(stage(team.admin), title="The next one")
    page = admin.open(at("issue", first)).send(do="approve", text="Good\r\nwork")
    assert "You approved" in page and f"Next in your queue: {team.row(second)}" in page
    assert team.row(first).status == "done"
    assert team.decisions(first, "body") == ["Good\nwork"]


@pytest.mark.parametrize(
    "pressed",
    [
        {"do": "approve"},
        {"do": "request_changes"},
        {"do": "override_pass"},
        {"do": "override_send_back"},
        {"do": "comment", "text": "/approve"},
        {"do": "reassign", "assignee": ""},
    ],
    ids=lambda pressed: pressed["do"],
)
@pytest.mark.parametrize("shown", ["an earlier stage", "no stage"])
def test_a_stale_page_decides_nothing(team, admin, pressed, shown):
    issue = team.issue(stage(team.qa), stage(team.admin))
    page = admin.open(at("issue", issue))
    ok(team.dev.run().submit(issue))
    if shown == "an earlier stage":
        page = admin.open(at("issue", issue))
    ok(team.qa.run().approve(issue))
    told = page.send(**{"text": "My reason", **pressed})
    assert told.status == 409 and "The review moved on" in told
    assert "Qa approved" in told.text.partition("Since you opened the page:")[2].partition("Review Passed")[0]
    assert told.fields["text"] == pressed.get("text", "My reason")
    assert team.decisions(issue) == ["approved"] and team.read(issue)["assigneeUserId"] == team.admin.id


def test_a_stale_page_does_not_release_a_newer_lock(team, admin):
    issue = team.issue()
    first = team.dev.take(issue)
    page = admin.open(at("issue", issue))
    ok(first.finish())
    second = team.dev.take(issue)
    assert "Another run took the lock" in page.send(do="force_release")
    assert team.read(issue)["checkoutRunId"] == second.id


def test_an_author_is_told_why_they_cannot_vote_and_may_override(team, admin):
    issue = team.issue(stage(team.qa), assigneeAgentId=None)
    ok(team.admin.submit(issue))
    page = admin.open(at("issue", issue))
    assert "Nobody votes on their own work" in page
    assert not page.buttons["approve"] and page.buttons["override_pass"]
    assert page.send(do="approve", text="Mine").status == 409
    assert "approved, by override" in page.send(do="override_pass", text="Urgent")
    assert team.decisions(issue, "grounds") == ["override"]


def test_a_member_is_told_why_they_cannot_override_or_vote_twice(team):
    member = team.member()
    issue = team.review(stage(member, team.qa, approvalsNeeded=2))
    page = Visitor(member).open(at("issue", issue))
    assert "Only an admin of the company may override" in page and not page.buttons["override_pass"]
    assert page.send(do="override_pass", text="Please").status == 403
    page = page.send(do="approve", text="Fine")
    assert "1 of 2 approvals" in page and "You have approved" in page
    assert not page.buttons["approve"] and page.buttons["request_changes"]


def test_the_pipeline_names_stand_ins_and_escalations(team, admin):
    last = team.bot("Last")
    issue = team.review(stage(team.qa), stage(last, type="approval"))
    page = admin.open(at("issue", issue))
    assert "You may decide in their place" in page and "Approval Not started" in page
    page.send(do="approve", text="For Qa")
    admin.open(at("agent", last.id, "pause")).send()
    sweep()
    page, me = admin.open(at("issue", issue)), team.admin.person.username
    assert f"Review Passed 1 of 1 approval Qa approved, by {me}" in page
    assert f"Approval Escalated 0 of 1 approval Last {me} to decide" in page
    assert f"Stage 2 was escalated to {me}: no participant is left to decide. Your decision settles" in page


def test_reassigning_to_a_participant_moves_the_pin(team, admin):
    peer = team.bot("Peer")
    issue = team.review(stage(team.qa, peer))
    assert "Waiting for Peer" in admin.open(at("issue", issue)).send(do="reassign", assignee=f"agent:{peer.id}")
    assert team.pinned(issue) == peer.id


def test_a_document_shows_what_changed_since_the_last_round(team, admin):
    issue = team.issue(stage(team.qa))
    run = team.dev.take(issue)

    def write(body, base=None):
        return ok(run.write_document(issue, body=body, baseRevisionId=base))["latestRevisionId"]

    read = write("kept\nreviewed", write("kept\nfirst draft"))
    ok(run.submit(issue))
    assert "since the last round" not in admin.open(at("issue", issue))
    ok(team.qa.run().reject(issue))
    write("kept\nfinal", write("kept\nsecond draft", read))
    ok(run.write_document(issue, "extra"))
    page = admin.open(at("issue", issue))
    assert "<del>reviewed</del><ins>final</ins>" in page.html and "draft" not in page
    assert "Revision 4, changed since the last round" in page and "Revision 1, new since the last round" in page


def test_a_long_timeline_is_paged_and_a_long_comment_cut(team, admin, monkeypatch):
    monkeypatch.setattr(history, "EVENTS", 2)
    issue = team.issue()
    for text in ("The oldest", "The middle", "[" * (limits.TEXT_LENGTH - 7) + "The end"):
        ok(team.admin.say(issue, text))
    page = admin.open(at("issue", issue))
    assert "The middle" in page and "The oldest" not in page and "The end" not in page
    assert "The oldest" in admin.open(f"{at('issue', issue)}?before={page.response.context['earlier']}")
    assert "The end" in admin.open(at("comment", Comment.objects.latest("created_at").id))


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![x](https://example.com/pixel.png)",
        "[x](javascript:alert(1))",
        "[x](JaVa&#115;cript:alert(1))",
        "[x](data:image/png;base64,AAAA)",
        '[x](https://example.com/" onclick="alert(1))',
        "```<script>\nx\n```",
        "| a |\n|--:|\n| b |",
    ],
)
def test_markdown_gives_no_script_image_or_style(text):
    html = Renderer()(text).lower()
    assert not any(bad in html for bad in ("<script", "<img", 'href="java', 'href="data', ' onclick="', "style="))


def test_markdown_is_rendered_until_the_budget_of_the_page_is_spent():
    render = Renderer()
    assert "<strong>a</strong>" in render("**a**" + "." * (MARKS_PER_PAGE - 8))
    assert '<a href="/x" rel="nofollow noreferrer">' in Renderer()("[x](/x)")
    assert "**&lt;b&gt;**" in render("**<b>**")
