"""Withdrawing, objecting, handing on and flags, at the desk."""

from tests.cast import ok, stage
from tests.desk.visitors import Visitor, at


def test_person_who_approved_can_request_changes(team):
    person = team.member()
    issue = team.review(stage(person), stage(team.qa, standIns=False))
    page = Visitor(person).open(at("issue", issue)).send(do="approve", text="Fine")
    assert (page.buttons["approve"], page.buttons["request_changes"]) == (False, True)
    assert "You requested changes" in page.send(do="request_changes", text="It drops a row")
    assert team.read(issue)["status"] == "in_progress"


def test_withdrawn_approval_leaves_the_pipeline_and_enters_the_timeline(team):
    person, other = team.member(), team.member()
    issue = team.review(stage(person, other, approvalsNeeded=2))
    ok(person.approve(issue))
    assert Visitor(other).open(at("issue", issue, "withdraw")).status == 403
    page = Visitor(person).open(at("issue", issue, "withdraw")).send(comment="I missed a case")
    assert "0 of 2 approvals" in page and f"withdrew {person.person.username}'s approval" in page


def test_reassigning_says_that_the_review_stayed_and_handing_on_moves_it(team):
    issue, spare, admin = team.review(), team.bot("Spare"), Visitor(team.admin)
    page = admin.open(at("issue", issue)).send(do="reassign", assignee=f"agent:{spare.id}")
    assert "The review has not moved" in page
    page = admin.open(at("issue", issue, "delegate")).send(to=f"agent:{spare.id}")
    assert "handed the review from Qa to Spare" in page and team.pinned(issue) == spare.id


def test_stale_page_hands_on_nothing(team):
    issue, spare = team.review(stage(team.qa), stage(team.member())), team.bot()
    form = Visitor(team.admin).open(at("issue", issue, "delegate"))
    ok(team.qa.run().approve(issue))
    assert form.send(to=f"agent:{spare.id}").status == 409


def test_flag_is_in_the_queue_until_it_is_dismissed(team):
    person, admin = team.member(), Visitor(team.admin)
    issue = team.review(stage(person))
    ok(team.admin.post(f"/issues/{issue}/links", url="https://forge.example.com/a/b/pull/1"))
    ok(person.approve(issue))
    Visitor(person).open(at("issue", issue)).send(do="request_changes", text="Stop")
    assert "A person who had approved asked for changes" in admin.open("/admin/")
    assert "before it was merged" in admin.open(at("issue", issue))
    admin.open(at("issue", issue, "dismiss")).send()
    assert "not cleared to merge" not in admin.open("/admin/")
