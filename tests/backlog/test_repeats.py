"""A repeated import creates nothing twice, and overwrites nothing that was done in Baton."""

from dataclasses import replace
from itertools import count

import pytest

from reviews.models import Blocker, Comment, Event, Issue, Origin, Wake
from tests.backlog.bringing import Killed, blockers, bring, counts, day, everything, issue, problems, row, someone
from tests.cast import Team, ok, overlapping, race, stage
from tracker.imports import sending
from tracker.imports.records import Remark


def backlog():
    return [
        row("1", created_at=day(1), parent="3", blockers=["2"], comments=[Remark("Hi", created_at=day(2))] * 2),
        row("2", created_at=day(2), blockers=["4"], creator=someone("Zed"), labels=["a"]),
        row("3", created_at=day(3), blockers=["1"], comments=[Remark("Ho", created_at=day(4), key="9")]),
        row("4", created_at=day(4), state="done", closed_at=day(5)),
    ]


def test_a_repeat_changes_nothing_whoever_sends_it(team):
    bring(team, *backlog())
    held, events = everything(team), Event.objects.count()
    for sender in (team.admin, team.member()):
        report = bring(team, *backlog(), by=sender, status="todo")
        assert (counts(report), problems(report)) == ({"unchanged": 4}, [])
    assert (everything(team), Event.objects.count()) == (held, events)


def test_an_import_killed_after_any_batch_ends_the_same(team, monkeypatch):
    bring(team, *backlog(), status="todo")
    monkeypatch.setattr(sending, "BATCH", dict.fromkeys(sending.BATCH, 2))
    for lasts in count(1):
        other = Team()
        try:
            bring(other, *backlog(), status="todo", lasts=lasts)
            break
        except Killed:
            assert issue(other, "1").waiting_reason in ("backlog", "blockers")
        assert problems(bring(other, *backlog(), status="todo")) == []
        assert everything(other) == everything(team)
    assert lasts == 7


def test_racing_imports_create_each_thing_once(racing_team):
    team = racing_team
    first, second = overlapping(lambda: bring(team, *backlog()), lambda: bring(team, *backlog()))
    assert (counts(first), counts(second)) == ({"created": 4}, {"unchanged": 4})
    more = [row(f"n{n}", blockers=[f"n{n + 1}"] if n < 19 else [], comments=[Remark("Hi")]) for n in range(20)]
    reports = race(*[lambda: bring(team, *more)] * 3)
    assert sum(report.counts["created"] for report in reports) == 20
    assert (Issue.objects.count(), Comment.objects.count(), Blocker.objects.count()) == (24, 23, 22)


def test_an_import_and_an_edit_close_no_cycle_together(racing_team):
    team = racing_team
    bring(team, row("a"), row("b", blockers=["c"]), row("c"), row("d", blockers=["a"]))
    _, report = overlapping(
        lambda: ok(team.admin.edit(issue(team, "a").id, blockedByIssueIds=[issue(team, "b").id])),
        lambda: bring(team, row("c", blockers=["d"])),
    )
    assert blockers(team, "c") == [] and "cycle" in problems(report)[0]


def test_an_import_sees_a_claim_that_it_races(racing_team):
    team = racing_team
    bring(team, row("1"), status="todo")
    run = team.dev.run()
    overlapping(lambda: ok(run.checkout(issue(team, "1").id)), lambda: bring(team, row("1", state="done")))
    assert issue(team, "1").status == "in_progress"


def test_an_issue_from_a_forge_is_already_here(racing_team):
    team, key = racing_team, "https://forge.example/a/b/issues/1"
    linked = team.issue()
    entries = [{"key": key, "title": "x"}]
    _, late = overlapping(
        lambda: Origin.objects.create(issue_id=linked, company=team.company, key=key),
        lambda: team.admin.post(f"{team.url}/import/issues", entries=entries),
    )
    assert late.status_code == 503
    report = bring(team, row(key, state="done", comments=[Remark("Hi")]), row("2", blockers=[key]))
    assert counts(report) == {"created": 1, "unchanged": 1} and not Comment.objects.exists()
    assert (team.row(linked).status, str(Blocker.objects.get().blocked_by_id)) == ("todo", linked)


@pytest.mark.parametrize("dry_run", [False, True])
def test_each_side_keeps_what_only_it_has_changed(team, dry_run):
    others = [row(key) for key in "abcd"]
    first = row("1", description="Old", labels=["x", "y"], blockers=["a", "b"], parent="a", creator=someone("Zed"))
    bring(team, first, *others)
    ids = {key: issue(team, key).id for key in "1bcd"}
    edits = {"title": "Ours", "labels": ["y", "ours"], "blockedByIssueIds": [ids["b"], ids["c"]], "parentId": None}
    ok(team.admin.edit(ids["1"], **edits))
    changes = {"description": "New", "labels": ["x", "z"], "blockers": ["a", "d"], "assignee": someone("Dev")}
    second = replace(first, title="Theirs", priority="low", comments=[Remark("More")], **changes)
    held = everything(team)
    report = bring(team, second, *others, dry_run=dry_run)
    assert counts(report) == {"updated": 1, "unchanged": 4}
    assert problems(report) == ["row 1: The change of its title was left out. It has been changed in Baton too."]
    if dry_run:
        assert everything(team) == held
        return
    merged = issue(team, "1")
    assert (merged.title, merged.priority, merged.labels, merged.parent) == ("Ours", "low", ["ours", "z"], None)
    assert (merged.description, merged.assignee_agent) == (
        "New\n\nBefore it was imported: opened by Zed",
        team.dev.agent,
    )
    assert blockers(team, "1") == ["c", "d"] and not Wake.objects.exists()
    ok(team.admin.edit(ids["1"], description="Rewritten", assigneeAgentId=team.qa.id))
    report = bring(team, replace(second, description="Newer", assignee=None), *others)
    assert (counts(report), len(report.problems)) == ({"unchanged": 5}, 3)


def test_what_a_file_lacks_is_left_alone_and_an_older_file_undoes_nothing(team):
    full = {"description": "Text", "priority": "high", "labels": ["x"], "parent": "2", "blockers": ["2"]}
    bring(team, row("1", assignee=someone("Dev"), updated_at=day(5), **full), row("2"))
    held = everything(team)
    assert counts(bring(team, row("1", absent=frozenset({*full, "assignee"})))) == {"unchanged": 1}
    assert "newer version" in problems(bring(team, row("1", updated_at=day(4))))[0]
    assert everything(team) == held and issue(team, "1").assignee
    assert counts(bring(team, row("1", updated_at=day(6)))) == {"updated": 1}
    assert (issue(team, "1").description, issue(team, "1").parent, blockers(team, "1")) == ("", None, [])


@pytest.mark.parametrize("work", ["claimed", "released", "submitted", "linked", "held", "cancelled"])
def test_an_import_is_no_way_round_the_work_in_baton(team, work):
    first = row("1", labels=["x"], blockers=["2"])
    bring(team, first, row("2", state="done"), status="todo")
    id = issue(team, "1").id
    if work in ("claimed", "released"):
        run = team.dev.take(id)
        assert work == "claimed" or ok(run.release(id))
    elif work == "submitted":
        ok(team.admin.edit(id, executionPolicy={"stages": [stage(team.qa)]}))
        ok(team.dev.run().submit(id))
    elif work == "linked":
        ok(team.admin.post(f"/issues/{id}/links", url="https://forge.example.com/a/b/pull/1"))
    else:
        ok(team.admin.post(f"/issues/{id}/tree-holds", mode="pause" if work == "held" else "cancel"))
    held = everything(team)
    report = bring(team, row("1", title="Issue 1, edited", state="done", parent="2"))
    assert counts(report) == {"unchanged": 1} and len(report.problems) == 3
    assert everything(team) == held


def test_only_an_admin_closes_or_takes_off_a_rules_label(team):
    rule = {"labels": ["Money"], "stages": [stage(team.qa)]}
    ok(team.admin.send("PATCH", team.url, {"reviewRules": [rule]}))
    bring(team, row("1", labels=["money"]), row("2"))
    ok(team.admin.edit(issue(team, "2").id, status="todo"))
    report = bring(team, row("1", state="done"), by=team.member())
    assert counts(report) == {"unchanged": 1} and all("only an admin" in each.lower() for each in problems(report))
    assert counts(bring(team, row("1", state="done"), row("2", state="done"))) == {"updated": 1, "unchanged": 1}
    assert (issue(team, "1").closed_by_import, issue(team, "1").labels, issue(team, "2").status) == (True, [], "todo")
    bring(team, row("1", state="open"))
    assert (issue(team, "1").closed_by_import, team.wait(issue(team, "1").id)) == (False, ("backlog", None))


def test_closing_by_a_repeat_moves_those_that_wait_and_wakes_nobody(team):
    bring(team, row("1"), row("2"))
    freed = team.issue(status="blocked", blockedByIssueIds=[issue(team, "1").id])
    stuck = team.issue(blockedByIssueIds=[issue(team, "2").id])
    wakes, stucks = Wake.objects.count(), Event.objects.filter(action="issue.stuck").count()
    bring(team, row("1", state="done"), row("2", state="cancelled"))
    assert (team.wait(freed), team.wait(stuck)) == (("offered", team.dev.id), ("blocker_cancelled", team.admin.id))
    assert (Wake.objects.count(), Event.objects.filter(action="issue.stuck").count()) == (wakes, stucks)


def test_a_parent_stops_waiting_for_a_child_that_comes_to_wait_for_it(team):
    bring(team, row("parent"), row("child", parent="parent"), status="todo")
    parent = issue(team, "parent").id
    ok(team.dev.take(parent).edit(parent, status="blocked"))
    assert team.wait(parent)[0] == "children"
    bring(team, row("child", parent="parent", blockers=["parent"]))
    assert team.wait(parent)[0] == "offered"


def test_an_id_from_another_source_overwrites_nothing(team):
    bring(team, b"id,title\n1,Mend the cache\n2,Write the guide\n")
    held = everything(team)
    report = bring(team, b"id,title,parent\n1,Order chairs,\n2,Book a room,\n3,Send invitations,1\n")
    assert counts(report) == {"created": 1, "skipped": 2} and "--project" in problems(report)[0]
    assert everything(team)[:2] == held and issue(team, "3").parent is None
    assert counts(bring(team, b"id,title\n1,Speed up reads\n2,Write the guide\n")) == {"updated": 1, "unchanged": 1}
    assert counts(bring(team, b"id,title\n1,Speed up writes\n2,Write the tests\n")) == {"skipped": 2}
    assert counts(bring(team, b"id,title\n2,Write the new guide\n")) == {"updated": 1}
    bring(team, row("PAY-1", created_at=day(1)))
    assert counts(bring(team, row("PAY-1", title="Other", created_at=day(9)))) == {"skipped": 1}
    assert counts(bring(team, row("PAY-1", title="Other", created_at=day(1)))) == {"updated": 1}
