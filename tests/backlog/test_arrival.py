"""What a first import keeps, whom it tells, and what it may not do."""

from itertools import pairwise

import pytest
from django.db import connection

from reviews import limits
from reviews.actions.sweep import sweep
from reviews.models import Comment, Decision, Event, Issue, IssueCounter, Mention, Origin, Wake
from reviews.models.subscriptions import OutgoingDelivery
from tests.backlog.bringing import blockers, bring, comments, counts, day, issue, problems, row, someone
from tests.cast import Team, ok, refused, stage
from tests.waits.promise import check_promise_7
from tracker.imports import sending
from tracker.imports.records import Remark


def set_company(team, **fields):
    ok(team.admin.send("PATCH", team.url, fields))


def test_it_keeps_what_the_file_says_in_the_old_order(team):
    talk = [Remark(text, created_at=day(3)) for text in ("One", "Two", "One", "Three")]
    dates = {"created_at": day(2), "updated_at": day(4)}
    report = bring(
        team,
        row(
            "B", description="Text", priority="high", labels=["Bug"], parent="C", blockers=["A"], comments=talk, **dates
        ),
        row("C", created_at=day(3), blockers=["B"]),
        row("A", created_at=day(1)),
    )
    assert (counts(report), problems(report)) == ({"created": 3}, [])
    shown = team.read(issue(team, "B").id)
    names = ("issueNumber", "externalId", "title", "description", "priority", "labels", "status", "closedByImport")
    assert [shown[name] for name in names] == [2, "B", "Issue B", "Text", "high", ["Bug"], "backlog", False]
    assert (shown["createdAt"], shown["updatedAt"]) == ("2024-01-02T09:30:15Z", "2024-01-04T09:30:15Z")
    assert (shown["parentId"], blockers(team, "B"), blockers(team, "C")) == (str(issue(team, "C").id), ["A"], ["B"])
    assert [(each["body"], each["createdAt"][:10]) for each in comments(team, "B")] == [
        (each.body, "2024-01-03") for each in talk
    ]
    assert team.read(team.issue())["issueNumber"] == 4


def test_people_are_matched_only_here_and_only_if_it_is_clear(team):
    ann, viewer = team.member(username="ann", email="Ann@example.com"), team.member("viewer", username="vic")
    team.member(username="dev")
    Team().member(username="stranger")
    by_ann = someone("Ann Lee", "ann@example.com")
    bring(
        team,
        row("1", creator=by_ann, assignee=someone("QA"), comments=[Remark("Hi", by_ann), Remark("Ho", someone("vic"))]),
        row("2", description="Text", creator=someone("stranger"), assignee=someone("Dev")),
        row("3", assignee=someone("vic"), comments=[Remark("Hi", someone("stranger"))]),
    )
    first, second, third = (issue(team, key) for key in "123")
    assert (first.creator_user, first.assignee_agent, first.description) == (ann.person, team.qa.agent, "")
    assert [(each["body"], each["authorUserId"]) for each in comments(team, "1")] == [("Hi", ann.id), ("Ho", viewer.id)]
    assert (second.creator_user, second.assignee, third.assignee) == (team.admin.person, None, None)
    assert second.description == "Text\n\nBefore it was imported: opened by stranger; assigned to Dev"
    assert [(each["body"], each["authorUserId"]) for each in comments(team, "3")] == [
        ("stranger wrote:\n\nHi", team.admin.id)
    ]


def test_only_an_admin_speaks_for_another(team):
    member, boss = team.member(username="max"), someone(team.admin.person.username)
    bring(team, row("1", creator=boss, comments=[Remark("Ship it", boss), Remark("Mine", someone("max"))]), by=member)
    assert [(each["body"], each["authorUserId"]) for each in comments(team, "1")] == [
        (f"{boss.names[0]} wrote:\n\nShip it", member.id),
        ("Mine", member.id),
    ]
    assert issue(team, "1").creator_user == member.person and boss.names[0] in issue(team, "1").description


def test_closed_issues_arrive_marked_and_only_from_an_admin(team):
    set_company(team, defaultExecutionPolicy={"stages": [stage(team.qa)]})
    rows = [row("1", state="done", closed_at=day(5)), row("2", state="cancelled"), row("3", blockers=["1"])]
    report = bring(team, *rows, by=team.member())
    assert counts(report) == {"created": 1, "skipped": 2}
    assert problems(report)[0] == "row 1: It is closed, and only an admin imports closed issues."
    assert counts(bring(team, *rows)) == {"created": 2, "updated": 1}
    done = team.read(issue(team, "1").id)
    assert (done["status"], done["closedByImport"], done["completedAt"]) == ("done", True, "2024-01-05T09:30:15Z")
    assert done["importedAt"] and done["executionState"] is None and not Decision.objects.exists()
    assert issue(team, "2").cancelled_at and blockers(team, "3") == ["1"]
    assert not ok(team.admin.edit(done["id"], reopen=True))["closedByImport"]
    assert ok(team.dev.run().submit(done["id"]))["status"] == "in_review"


def test_open_issues_get_the_default_policy_and_their_parents_rules(team):
    rule = {"labels": ["Money"], "stages": [stage(team.admin, type="approval")]}
    set_company(team, defaultExecutionPolicy={"stages": [stage(team.qa)]}, reviewRules=[rule])
    rows = [row("3", parent="2"), row("2", parent="1"), row("1", labels=["money", "epic"])]
    bring(team, *rows, by=team.member(), status="todo")
    leaf = issue(team, "3")
    assert (leaf.labels, leaf.author_ids, team.qa.is_offered()) == (["money"], [], None)
    ok(team.dev.run().submit(leaf.id))
    assert team.pinned(leaf.id) == team.qa.id and len(team.state(leaf.id)["addedStages"]) == 1


def test_it_wakes_nobody_mails_nobody_and_stalls_nothing(team, settings):
    settings.EMAIL_HOST = "127.0.0.1"
    paused = team.bot("Idle", status="paused")
    dev, calling = someone("Dev"), [Remark(f"@Qa {team.qa.link} look")]
    rows = [
        row("done", state="done"),
        row("gone", state="cancelled"),
        row("free", assignee=dev, blockers=["done"], comments=calling, description="@Qa"),
        row("held", assignee=dev, blockers=["free"]),
        row("stuck", assignee=dev, blockers=["gone"]),
        row("idle", assignee=someone(paused.agent.name), parent="free"),
    ]
    bring(team, *rows, status="todo")
    reasons = {key: issue(team, key).waiting_reason for key in ("free", "held", "stuck", "idle")}
    assert reasons == {"free": "offered", "held": "blockers", "stuck": "blocker_cancelled", "idle": "agent_paused"}
    check_promise_7(team, [team.admin], [team.dev])
    sweep()
    assert not Wake.objects.exists() and not Mention.objects.exists()
    assert set(Event.objects.values_list("action", flat=True)) == {"company.imported"}
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM procrastinate_jobs")
        assert cursor.fetchone() == (0,)


def test_no_comment_is_a_verdict_before_or_during_a_review(team):
    set_company(team, defaultExecutionPolicy={"stages": [stage(team.qa, team.admin)]})
    verdicts = [Remark("/approve", someone("Qa")), Remark("/approve")]
    bring(team, row("1", comments=verdicts), status="todo")
    ok(team.dev.run().submit(issue(team, "1").id))
    assert counts(bring(team, row("1", comments=verdicts * 2))) == {"updated": 1}
    assert (issue(team, "1").status, Decision.objects.count(), Comment.objects.count()) == ("in_review", 0, 4)


def test_it_leaves_a_trace_and_floods_nobody(team):
    ok(team.admin.post(f"{team.url}/webhook-subscriptions", url="https://hooks.example.com/"))
    before = OutgoingDelivery.objects.count()
    bring(team, *(row(str(number), comments=[Remark("Hi")]) for number in range(40)))
    assert OutgoingDelivery.objects.count() - before == 2
    latest, first = team.admin.get(f"/issues/{issue(team, '7').id}/activity")
    assert (first["action"], first["actorId"]) == ("company.imported", team.admin.id)
    assert (first["details"]["what"], latest["details"]["what"]) == ("issues", "comments")
    assert issue(team, "7").identifier in first["details"]["issues"]


def test_the_desk_shows_where_an_issue_came_from(team, client):
    talk = [Remark("<script>Old words</script>", someone("Zed"))]
    bring(team, row("PAY-1", state="done", url="https://old.example/PAY-1", comments=talk))
    client.force_login(team.admin.person, "django.contrib.auth.backends.ModelBackend")
    page = client.get(f"/admin/reviews/issue/{issue(team, 'PAY-1').id}/", follow=True).content.decode()
    for words in (
        "imported as done",
        'href="https://old.example/PAY-1"',
        "&lt;script&gt;Old words",
        "imported the issue",
    ):
        assert words in page


def test_a_run_imports_while_it_is_live_and_edits_only_what_it_may(team):
    bring(team, row("theirs"))
    run = team.dev.run()
    rows = [row("own", parent="theirs"), row("theirs", title="Issue theirs, edited")]
    for dry_run in (True, False):
        report = bring(team, *rows, by=run, dry_run=dry_run)
        assert counts(report) == {"created": 1, "unchanged": 1} and "Only the assignee" in problems(report)[0]
    own = issue(team, "own")
    assert (own.creator_agent, own.responsible_user) == (team.dev.agent, team.admin.person)
    run.lapse()
    for step in ("issues", "comments", "links"):
        assert refused(run.post(f"{team.url}/import/{step}", entries=[])) == "run_not_live"


def test_links_stay_in_the_company(team):
    others = Team()
    theirs = others.issue()
    bring(others, row("1"))
    report = bring(team, row("2", parent="1", blockers=[f"baton:{theirs}"]), row(f"baton:{theirs}x"))
    assert (issue(team, "2").parent, blockers(team, "2"), len(report.problems)) == (None, [], 2)


def test_what_is_too_long_is_moved_or_reported(team):
    title, wide = "t" * 600, "語" * 700_000
    labels = ["a,b", "x" * 300, *(f"l{number}" for number in range(60))]
    report = bring(
        team,
        row("title", title=title, labels=labels, url="javascript:alert(1)"),
        row("whole", description="x " * (limits.TEXT_LENGTH // 2)),
        row("wide", description=wide, comments=[Remark(f"Comment {number}") for number in range(1_100)]),
    )
    assert counts(report) == {"created": 3}
    assert [problem.place for problem in report.problems] == ["row title"] * 5 + ["row wide"]
    assert (issue(team, "title").description, len(issue(team, "title").labels)) == (title, 50)
    assert len(issue(team, "whole").description) == limits.TEXT_LENGTH
    rest, *said = issue(team, "wide").comments.order_by("created_at").values_list("body", flat=True)
    assert issue(team, "wide").description + rest == wide and said == [f"Comment {number}" for number in range(1_100)]


@pytest.mark.parametrize("dry_run", [False, True])
def test_cycles_missing_targets_and_limits_are_reported_and_the_rest_goes_in(team, monkeypatch, dry_run):
    bring(team, *(row(key) for key in "abcdh"))
    ok(team.admin.edit(issue(team, "b").id, blockedByIssueIds=[issue(team, "c").id], parentId=issue(team, "c").id))
    ok(team.admin.edit(issue(team, "d").id, blockedByIssueIds=[issue(team, "a").id]))
    ok(team.admin.post(f"/issues/{issue(team, 'h').id}/tree-holds", mode="pause"))
    monkeypatch.setattr(limits, "TREE_DEPTH", 3)
    monkeypatch.setattr(limits, "BLOCKERS", 2)
    monkeypatch.setitem(sending.BATCH, "links", 1)
    rows = [
        row("x", blockers=["y"], parent="x"),
        row("y", blockers=["x", "nowhere"], parent="h"),
        row("c", blockers=["d"], parent="b"),
        row("d", blockers=["a"]),
        row("a", blockers=["n"]),
        row("n", blockers=["b"]),
        *(row(f"p{depth}", parent=f"p{depth - 1}" if depth else None) for depth in (3, 2, 1, 0)),
        row("many", blockers=["p0", "p1", "p2"]),
    ]
    before = [model.objects.count() for model in (Issue, Origin, Event)], IssueCounter.objects.get().last_number
    report = bring(team, *rows, dry_run=dry_run)
    assert counts(report) == {"created": 8, "updated": 1, "unchanged": 2}
    expected = [
        ("x", "parent x (row x) was left out. That would close a cycle"),
        ("y", "blocker x (row x) was left out. That would close a cycle"),
        ("y", "on hold"),
        ("c", "its own ancestor"),
        ("p3", "3 issues deep"),
        ("y", "blocker nowhere was left out. No issue"),
        ("c", "blocker d was left out. That would close a cycle"),
        ("many", "2 blockers at most"),
    ]
    assert len(report.problems) == len(expected)
    for key, words in expected:
        assert any(each.startswith(f"row {key}:") and words in each for each in problems(report)), words
    after = [model.objects.count() for model in (Issue, Origin, Event)], IssueCounter.objects.get().last_number
    if dry_run:
        assert after == before and blockers(team, "a") == []
    else:
        assert [blockers(team, key) for key in ("x", "y", "a", "c", "many")] == [["y"], [], ["n"], [], ["p0", "p1"]]


def test_a_heavy_batch_is_taken_in_parts(team):
    entries = [{"key": str(number), "title": "x", "description": "x " * 25_000} for number in range(30)]
    assert len(ok(team.admin.post(f"{team.url}/import/issues", entries=entries))) == Issue.objects.count() == 9
    assert refused(team.admin.post(f"{team.url}/import/issues", entries=entries[:1] * 2)) == "invalid_request"


@pytest.mark.parametrize("size", [2, 60])
def test_the_queries_of_a_batch_do_not_grow_with_it(team, size, django_assert_num_queries):
    set_company(team, defaultExecutionPolicy={"stages": [stage(team.qa)]})
    keys = [str(number) for number in range(size)]
    steps = {
        "issues": ([{"key": key, "title": "x", "creator": ["Dev"]} for key in keys], 18),
        "comments": ([{"issue": key, "key": "1", "body": "x"} for key in keys], 15),
        "links": (
            [{"key": key, "parent": "0", "blockers": [last]} for last, key in pairwise(keys)],
            22,
        ),
    }
    for step, (entries, queries) in steps.items():
        with django_assert_num_queries(queries):
            results = ok(team.admin.post(f"{team.url}/import/{step}", entries=entries))
        assert [each["problems"] for each in results] == [[]] * len(entries)
