"""Retries."""

import pytest

from reviews.models import StoredReply
from tests.cast import ok, refused, stage


def test_retry_gets_the_first_reply_even_after_the_run_has_ended(team):
    issue = team.review(stage(team.qa), stage(team.qa))
    run = team.qa.take(issue)
    first = run.send("PATCH", f"/issues/{issue}", {"status": "done", "comment": "Fine"}, Idempotency_Key="k")
    run.lapse()
    again = run.send("PATCH", f"/issues/{issue}", {"comment": "Fine", "status": "done"}, Idempotency_Key="k")
    assert (again.status_code, again.content, again["Idempotent-Replayed"]) == (200, first.content, "true")
    assert team.decisions(issue) == ["approved"]


@pytest.mark.parametrize("field", ["idempotencyKey", "clientRequestId"])
def test_body_fields_do_the_same(team, field):
    issue = team.issue()
    first, again = (team.admin.say(issue, "Once", **{field: "k"}) for _ in range(2))
    assert (again.status_code, ok(again)) == (201, ok(first))
    assert ok(first)["clientRequestId"] == ("k" if field == "clientRequestId" else None)


def test_changed_request_conflicts_and_other_callers_are_unaffected(team):
    issue = team.issue()
    mine = ok(team.admin.say(issue, "One", idempotencyKey="k"))
    assert refused(team.admin.say(issue, "Two", idempotencyKey="k")) == "idempotency_conflict"
    assert refused(team.admin.say(team.issue(), "One", idempotencyKey="k")) == "idempotency_conflict"
    assert ok(team.member().say(issue, "One", idempotencyKey="k"))["id"] != mine["id"]


def test_refusal_is_not_remembered(team):
    blocker = team.issue()
    issue, run = team.issue(blockedByIssueIds=[blocker]), team.dev.run()
    assert refused(run.checkout(issue, idempotencyKey="k")) == "blocked"
    ok(team.admin.submit(blocker))
    ok(run.checkout(issue, idempotencyKey="k"))


def test_secrets_and_empty_waits_are_not_stored(team):
    run = team.dev.run(idempotencyKey="a")
    ok(team.admin.post(f"/agents/{team.dev.id}/keys", idempotencyKey="b"))
    hooked = team.admin.send(
        "PATCH", team.url, {"workspaceHookUrl": "https://hooks.example.com/", "idempotencyKey": "c"}
    )
    assert ok(hooked)["workspaceHookSecret"]
    assert run.claim_next(waitSeconds=1, idempotencyKey="d").status_code == 204
    assert not StoredReply.objects.exists()


def test_write_is_undone_if_its_reply_cannot_be_stored(team, monkeypatch):
    def fail(**_):
        raise RuntimeError("disk full")

    monkeypatch.setattr(StoredReply.objects, "create", fail)
    with pytest.raises(RuntimeError):
        team.admin.post(f"{team.url}/issues", title="Once", idempotencyKey="k")
    assert team.admin.get(f"{team.url}/issues") == []


def test_nothing_is_deduplicated_by_its_text(team):
    assert team.issue(title="Same") != team.issue(title="Same")
