import pytest

from reviews.models import UsageReport
from tests.cast import ok, race, refused

USAGE = {"model": "big-1", "inputTokens": 70, "outputTokens": 9, "costUsd": 0.25}


def test_run_shows_its_usage(team):
    run = team.dev.take(team.issue())
    assert team.admin.get(run.url)["usage"] is None
    assert ok(run.finish(usage=USAGE))["usage"] == team.admin.get(run.url)["usage"] == USAGE


@pytest.mark.parametrize("nothing", [None, {}, dict.fromkeys(USAGE)])
def test_empty_usage_is_none(team, nothing):
    assert ok(team.dev.run().finish(usage=nothing))["usage"] is None


@pytest.mark.parametrize(("sent", "kept"), [(0.012345678901234, 0.012346), (1e-300, 0), (0, 0), (10**6, 10**6)])
def test_cost_is_rounded_and_what_is_unknown_stays_so(team, sent, kept):
    assert ok(team.dev.run().finish(usage={"costUsd": sent}))["usage"] == {**dict.fromkeys(USAGE), "costUsd": kept}


def test_bad_numbers_are_refused_by_name(team):
    run = team.dev.run()
    for bad in -1, -1e-9, 1e300, 10**30, True, "NaN", "Infinity", [1]:
        for field in "inputTokens", "outputTokens", "costUsd":
            assert run.finish(usage={field: bad}).json()["error"].startswith(f"usage.{field}: ")
        for field in "dailyBudgetUsd", "dailyBudgetTokens":
            assert team.admin.send("PATCH", "/agents/dev", {field: bad}).json()["error"].startswith(f"{field}: ")
    for usage in {"costUsd": float("nan")}, {"inputTokens": 1.5}, {"model": "m" * 201}, {"cost": 1}, 3:
        assert refused(run.finish(usage=usage)) == "invalid_request"
    assert run.row.status == "running"


def test_only_the_first_report_counts(team):
    run = team.dev.run()
    ok(run.finish())
    ok(run.finish(usage=USAGE))
    assert ok(run.finish(usage={"costUsd": 9}))["usage"] == USAGE
    assert UsageReport.objects.count() == 1


def test_racing_repeats_count_once(racing_team):
    run = racing_team.dev.run()
    assert [ok(each)["usage"] for each in race(*[lambda: run.finish(usage=USAGE)] * 4)] == [USAGE] * 4
    assert UsageReport.objects.count() == 1


@pytest.mark.parametrize("ending", ["timed_out", "cancelled"])
def test_late_result_brings_its_usage(team, ending):
    issue = team.issue()
    run = team.dev.take(issue)
    run.lapse() if ending == "timed_out" else ok(team.admin.post(f"{run.url}/cancel"))
    team.dev.take(issue)
    late = ok(run.finish(usage=USAGE))
    assert (late["status"], late["usage"]) == (ending, USAGE)
    assert str(UsageReport.objects.get(run_id=run.id).issue_id) == issue


def test_resumed_run_adds_to_its_usage(team):
    issue = team.issue()
    run = team.dev.take(issue)
    ok(run.post(f"{run.url}/yield"))
    for _ in range(2):
        ok(run.finish(usage=USAGE))
    run.token = ok(team.dev.post(f"{run.url}/resume"))["token"]
    usage = ok(run.finish(usage={"inputTokens": 30, "costUsd": 0.1}))["usage"]
    assert usage == {**USAGE, "inputTokens": 100, "costUsd": 0.35}
    (group,) = team.admin.get(f"{team.url}/costs?by=issue")["groups"]
    assert (group["id"], group["runs"], group["costUsd"]) == (issue, 1, 0.35)


def test_all_goes_to_the_issue_claimed_last(team):
    first, last = team.issue(), team.issue()
    run = team.dev.take(first)
    ok(run.checkout(last))
    ok(run.finish(usage=USAGE))
    assert str(UsageReport.objects.get().issue_id) == last


def test_run_with_usage_is_not_idle(team):
    run = team.dev.run()
    ok(run.finish(usage={"inputTokens": 1}))
    assert refused(run.send("DELETE", run.url)) == "status_mismatch"
