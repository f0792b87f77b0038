"""An issue's edit form casts no vote, and replaces nothing that its user has not seen."""

from functools import partial

import pytest

from tests.cast import ok, overlapping, stage
from tests.desk.visitors import Visitor, at


@pytest.mark.parametrize("status", ["done", "blocked", "todo", "in_progress", "backlog"])
def test_a_status_is_never_a_vote(team, admin, status):
    issue = team.review(stage(team.admin))
    form = admin.open(at("issue", issue, "change"))
    assert f'<option value="{status}"' not in form.html
    told = form.send(status=status, title="A better title", comment="My reason")
    assert told.status == 409 and "would be a vote" in told
    assert "Saved." in told.send()
    row = team.row(issue)
    assert (row.status, row.title, team.decisions(issue)) == ("in_review", "A better title", [])


@pytest.mark.parametrize("comment", ["/approve", "/request-changes", "/approve cancel"])
def test_a_comment_is_never_a_vote(team, admin, comment):
    issue = team.review(stage(team.admin), stage(team.qa))
    ok(team.admin.approve(issue))
    page = admin.open(at("issue", issue, "change")).send(comment=comment)
    assert "did not count" in page.warning and comment in page
    assert team.decisions(issue) == ["approved"] and team.pinned(issue) == team.qa.id


@pytest.mark.parametrize("stages", [1, 2])
def test_the_form_is_saved_after_the_stage_has_passed(team, admin, stages):
    issue = team.review(*[stage(team.qa), stage(team.admin)][:stages])
    form = admin.open(at("issue", issue, "change"))
    ok(team.qa.run().approve(issue))
    assert "Saved." in form.send(title="Mine", comment="Why")
    assert (team.row(issue).title, team.row(issue).status) == ("Mine", "done" if stages == 1 else "in_review")


def test_cancelling_what_has_been_done_meanwhile_takes_a_second_look(team, admin):
    form = admin.open(at("issue", issue := team.review(), "change"))
    ok(team.qa.run().approve(issue))
    told = form.send(status="cancelled")
    assert "Status is now Done" in told and team.row(issue).status == "done"
    assert "Saved." in told.send() and team.row(issue).status == "cancelled"


def two_values_of_each_field(team):
    people, others = [team.member(), team.member()], [team.row(team.issue()).identifier for _ in range(2)]
    texts = ("title", "description", "review_instructions", "labels", "revision", "workspace")
    return dict.fromkeys(texts, ("first", "second")) | {
        "status": ("backlog", "blocked"),
        "priority": ("high", "low"),
        "parent": others,
        "blocked_by": others,
        **dict.fromkeys(("assignee", "responsible"), tuple(f"user:{person.id}" for person in people)),
    }


def test_no_field_is_overwritten_unseen(team, admin):
    values, url = two_values_of_each_field(team), at("issue", team.issue(), "change")
    assert set(values) == set(admin.open(url).response.context["form"].fields) - {"seen", "comment"}
    for name, (theirs, mine) in values.items():
        form = admin.open(url)
        form.send(**{name: theirs})
        told = form.send(**{name: mine})
        assert (told.status, told.fields[name], admin.open(url).fields[name]) == (409, mine, theirs)
        assert len(told.response.context["form"].conflicts) == 1
        assert told.send().status == 200 and admin.open(url).fields[name] == mine


def test_a_second_try_keeps_their_other_edits_and_notices_a_third(team, admin):
    form = admin.open(at("issue", issue := team.issue(), "change"))
    ok(team.admin.edit(issue, description="<b>Theirs</b>", title="Their title"))
    told = form.send(description="Mine", priority="high")
    assert "Description is now <b>Theirs</b>" in told and told.fields["title"] == "Their title"
    ok(team.admin.edit(issue, description="A third"))
    told = told.send()
    assert "Description is now A third" in told and team.row(issue).priority == "medium"
    told.send()
    row = team.row(issue)
    assert (row.title, row.description, row.priority) == ("Their title", "Mine", "high")


def test_the_same_edit_twice_is_no_conflict(team, admin):
    form = admin.open(at("issue", team.issue(), "change"))
    form.send(title="Agreed")
    assert "Saved." in form.send(title="Agreed", priority="high")


@pytest.mark.parametrize(
    ("name", "theirs", "mine"), [("description", "Theirs", "Mine"), ("status", "backlog", "blocked")]
)
def test_of_two_edits_at_one_moment_the_second_is_shown_the_first(racing_team, name, theirs, mine):
    team = racing_team
    url = at("issue", issue := team.issue(), "change")
    edits = [partial(Visitor(team.admin).open(url).send, **{name: value}) for value in (theirs, mine)]
    _, second = overlapping(*edits)
    assert f"is now {theirs.capitalize()}" in second and second.fields[name] == mine
    assert getattr(team.row(issue), name) == theirs
