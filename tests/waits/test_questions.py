from collections import Counter
from datetime import timedelta
from functools import partial

import pytest
from django.db.models import F

from reviews import limits
from reviews.actions.sweep import sweep
from reviews.models import Issue
from tests.cast import FENCE, ok, outcome, race, refused, stage


def statuses(team, issue):
    return [each["status"] for each in team.admin.get(f"/issues/{issue}/questions")]


@pytest.mark.parametrize("role", ["author", "reviewer"])
def test_a_question_frees_the_lock_spends_no_attempt_and_comes_back_to_whoever_asked(team, role):
    issue, bot = (team.issue(assigneeAgentId=None), team.dev) if role == "author" else (team.review(), team.qa)
    run = bot.run()
    ok(run.claim_next(maxAttempts=1))
    question = ok(run.ask(issue, options=["Half up", "To even"]))["id"]
    assert (team.read(issue)["checkoutRunId"], team.read(issue)["attempts"]) == (None, 0)
    assert ok(run.finish(settle=True))["lostIssueIds"] == []
    sweep()
    assert team.admin.inbox()[issue]["waitingFor"]["detail"] == "Half up, or to even?"
    assert team.dev.is_offered() is team.qa.is_offered() is None

    ok(team.member().answer(question))
    assert issue not in team.admin.inbox()
    assert bot.inbox()[issue]["wakeReasons"] == ["question_answered"]
    assert bot.get(f"/issues/{issue}/heartbeat-context")["questions"][0]["answer"] == "To even"
    assert (team.qa if bot is team.dev else team.dev).is_offered() is None
    assert bot.is_offered() == issue


def test_it_waits_for_every_answer_and_then_is_no_longer_blocked(team):
    run = team.dev.take(issue := team.issue())
    first, second = (ok(run.ask(issue, text))["id"] for text in ("One?", "Two?"))
    ok(run.edit(issue, status="blocked"))
    ok(team.admin.answer(first))
    assert team.read(issue)["waitingFor"]["detail"] == "Two?"
    ok(team.admin.answer(second))
    assert team.dev.is_offered() == issue


def test_neither_a_question_nor_an_answer_is_a_verdict(team):
    issue = team.review()
    question = ok(team.qa.take(issue).ask(issue, "May I?\n\n/approve"))["id"]
    ok(team.admin.answer(question, "Yes\n\n/approve"))
    assert team.decisions(issue) == []


def test_only_whoever_has_the_turn_may_ask_and_a_sibling_is_kept_out(team):
    work, review = team.issue(), team.review()
    team.dev.take(work), team.qa.take(review)
    assert refused(team.dev.run().ask(work)) == "issue_locked"
    assert refused(team.qa.run().ask(review)) == FENCE
    assert refused(team.qa.run().ask(work)) == refused(team.dev.run().ask(review)) == "forbidden"
    assert refused(team.dev.run().ask(team.issue(status="backlog"))) == "status_mismatch"


def test_only_a_person_answers(team):
    question = ok(team.dev.run().ask(team.issue()))["id"]
    assert refused(team.dev.run().answer(question)) == refused(team.member("viewer").answer(question)) == "forbidden"
    assert refused(team.admin.answer(question, " ")) == "invalid_request"


def test_a_reviewer_who_is_responsible_asks_somebody_else(team):
    member = team.member()
    issue = team.review(stage(member), by=member)
    ok(member.ask(issue))
    assert team.wait(issue) == ("question", team.admin.id)


def test_of_racing_answers_one_counts(racing_team):
    team = racing_team
    question = ok(team.dev.run().ask(team.issue()))["id"]
    replies = race(*(partial(team.member().answer, question) for _ in range(4)))
    assert Counter(map(outcome, replies)) == {"ok": 1, "already_answered": 3}


@pytest.mark.parametrize("move", ["reassigned", "cancelled", "submitted"])
def test_a_question_lapses_with_its_askers_turn(team, move):
    run = team.dev.take(issue := team.issue(stage(team.admin)))
    question = ok(run.ask(issue))["id"]
    changes = {"reassigned": {"assigneeAgentId": team.qa.id}, "cancelled": {"status": "cancelled"}}
    ok(team.admin.edit(issue, **changes[move]) if move in changes else run.submit(issue))
    wait = team.wait(issue)
    assert statuses(team, issue) == ["lapsed"] and "question" not in (wait or ())
    ok(team.admin.answer(question))
    assert (statuses(team, issue), team.wait(issue)) == (["answered"], wait)


def test_the_wait_for_an_answer_does_not_count_against_the_reviewer(team):
    issue = team.review(stage(team.qa, deadlineSeconds=600))
    question, hour = ok(team.qa.take(issue).ask(issue))["id"], timedelta(hours=1)
    Issue.objects.update(deadline_at=F("deadline_at") - hour, waiting_since=F("waiting_since") - hour)
    sweep()
    ok(team.admin.answer(question))
    sweep()
    assert team.wait(issue) == ("offered", team.qa.id)


def test_open_questions_have_a_limit(team, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_QUESTIONS", 1)
    run = team.dev.take(issue := team.issue())
    assert [outcome(run.ask(issue)) for _ in range(2)] == ["ok", "invalid_request"]
