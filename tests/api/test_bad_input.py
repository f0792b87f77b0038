"""Bad input gets a clear error that names the cause."""

import pytest
from django.test import Client

from reviews import limits
from reviews.refusals import Code
from tests.cast import ok, refused, stage
from tracker.api import errors, identity

NESTED = b"[" * 40 + b"]" * 40


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"title": ', "not valid JSON"),
        (b"[]", "JSON object"),
        (b"null", "JSON object"),
        (b'{"title": "\xff"}', "not UTF-8"),
        ('{"title": "a"}'.encode("utf-16"), "not UTF-8"),
        (b'{"title": "\\ud800"}', "surrogate"),
        (b'{"title": "a\\u0000b"}', "title: Text cannot hold a NUL"),
        (b'{"title": "a", "workMode": ' + NESTED + b"}", "32 levels"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"title": "a", "priority": NaN}', "not valid JSON"),
        ({}, "title: This field is required"),
        ({"title": " "}, "title: This field may not be blank"),
        ({"title": 7}, "title: Not a valid string"),
        ({"title": "x" * 501}, "no more than 500"),
        ({"title": "a", "titel": "b"}, "titel: There is no such field"),
        ({"title": "a", "status": "open"}, "status:"),
        ({"title": "a", "status": ["todo"]}, "status:"),
        ({"title": "a", "parentId": 1}, "parentId: Must be a valid UUID"),
        ({"title": "a", "blockedByIssueIds": ["x"] * 101}, "no more than 100"),
        ({"title": "a", "executionPolicy": {"stages": [{}] * 21}}, "no more than 20"),
        ({"title": "a", "executionPolicy": {"stages": [stage(quorum=2)]}}, "executionPolicy.stages.0.quorum"),
        (
            {"title": "a", "executionPolicy": {"stages": [{"type": "review", "participants": [{"type": "agent"}]}]}},
            "agentId",
        ),
        ({"title": "a", "description": "x" * (limits.TEXT_LENGTH + 1)}, "description:"),
        ({"title": "a", "idempotencyKey": "k" * 256}, "idempotencyKey:"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_body(team, body, cause):
    reply = team.admin.send("POST", f"{team.url}/issues", body)
    assert (reply.status_code, reply.json().keys()) == (400, {"error", "code", "details"})
    assert cause in reply.json()["error"]
    assert team.admin.get(f"{team.url}/issues") == []


def test_byte_order_mark_and_paperclips_extra_fields_are_let_through(team):
    body = b'\xef\xbb\xbf{"title": " As sent ", "workMode": "standard", "requestDepth": 0, "allowDuplicate": false}'
    assert ok(team.admin.send("POST", f"{team.url}/issues", body))["title"] == " As sent "


def test_form_body_is_told_to_be_json(team):
    reply = Client().post(
        f"/api{team.url}/issues", {"title": "a"}, headers={"Authorization": f"Bearer {team.admin.token}"}
    )
    assert (reply.status_code, refused(reply)) == (415, "unsupported_media_type")


@pytest.mark.parametrize(
    "path",
    ["/issues/x", "/issues/A-99999999999999", "/issues/%00", "/agents/%00", "/companies/1", "/heartbeat-runs/é", "/x"],
)
def test_malformed_path_is_not_found(team, path):
    assert refused(team.admin.send("GET", path)) == "not_found"


def test_wrong_method_says_which_are_right(team):
    reply = team.admin.send("DELETE", f"/issues/{team.issue()}")
    assert (reply.status_code, refused(reply), reply["Allow"]) == (405, "method_not_allowed", "GET, HEAD, PATCH")


def test_checks_run_in_order(team):
    issue, run = team.review(), team.dev.run()
    assert refused(team.dev.send("PATCH", "/issues/NONE-1", b"{")) == "run_token_required"
    assert refused(run.send("PATCH", "/issues/NONE-1", b"{")) == "not_found"
    assert refused(run.approve(issue, comment=None)) == "self_review"
    assert refused(run.approve(issue, revision="old")) == "stale_revision"
    run.lapse()
    assert refused(run.approve(issue, revision="old")) == "run_not_live"
    assert refused(run.approve(issue, outcome="maybe")) == "invalid_request"


def test_oversized_result_and_lease_are_refused(team):
    assert refused(team.dev.run().finish(result="x" * limits.RESULT_BYTES)) == "invalid_request"
    assert {refused(team.dev.post("/agents/me/runs", leaseSeconds=n)) for n in (0, 86_401, 1.5)} == {"invalid_request"}


def test_rate_limit_is_per_token_and_per_second(team, settings, monkeypatch):
    settings.BATON_RATE_LIMIT, clock = 2, [10.0]
    monkeypatch.setattr(identity, "monotonic", lambda: clock[0])
    replies = [team.dev.send("GET", "/me") for _ in range(3)]
    assert ([reply.status_code for reply in replies], replies[2]["Retry-After"]) == ([200, 200, 429], "1")
    team.qa.get("/me")
    clock[0] += 1
    team.dev.get("/me")


def test_every_code_has_a_status():
    assert errors.STATUS.keys() == set(Code)


def test_a_wrong_choice_is_told_the_right_ones(team):
    for reply in (
        team.admin.post(f"{team.url}/issues", title="T", priority="urgent"),
        team.admin.send("GET", f"{team.url}/issues?priority=low,urgent"),
    ):
        assert reply.json()["error"] == "priority: Choose from: critical, high, medium, low."
