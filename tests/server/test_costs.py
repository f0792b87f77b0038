"""`baton cost` and a long poll, against a real server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from tests.live import eventually
from tests.server.cast import Cast, bearer, metric, ok
from tracker.cli.main import main


@pytest.fixture
def cast(live_server_process):
    return Cast(live_server_process)


def spend(cast, key, **usage):
    run = cast.run(key)
    body = {"status": "succeeded", "usage": usage}
    ok(cast.admin.post(f"/heartbeat-runs/{run['id']}/finish", json=body, headers=bearer(run["token"])))


def test_cost_command(cast):
    def cost(*words, exit_code=0):
        env = {"BATON_URL": cast.server.url, "BATON_TOKEN": cast.server.credentials["token"], "BATON_RUN_ID": None}
        result = CliRunner().invoke(main, ["cost", "--company", cast.id, *words], env=env, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return [" ".join(line.split()) for line in result.output.splitlines()]

    _, key = cast.agent()
    assert cost() == ["No run has worked yet."]
    spend(cast, key, model="[red]big\x1b[2J", inputTokens=12_000, outputTokens=300, costUsd=1.5)
    spend(cast, key, inputTokens=5)
    assert cost("--by", "model", "--since", "7d") == [
        "Cost Tokens in Tokens out Runs Model",
        r"$1.50 12,000 300 1 [red]big\x1b[2J",
        "not reported 5 0 1 (no model)",
        "at least $1.50 12,005 300 2 Total",
        "1 of 2 runs reported no cost.",
    ]
    assert "Only the dearest 1 are listed. The total covers them all." in cost("--by", "model", "-n", "1")
    assert json.loads("".join(cost("--json", "--since", "2000-01-31")))["since"] == "2000-01-31T00:00:00Z"
    assert cost("--since", "9999-01-01") == ["No run has worked since then."]
    for bad in "soon", "7", "999999999d":
        assert "such as 7d" in cost("--since", bad, exit_code=2)[-1]


def test_raising_a_budget_wakes_a_waiter(cast):
    """The issue stays on offer to another agent throughout, so no write to it could."""
    (agent, key), _ = cast.agent(), cast.agent()
    ok(cast.admin.patch(f"/agents/{agent}", json={"dailyBudgetTokens": 5}))
    spend(cast, key, inputTokens=5)
    issue = cast.issue()
    eventually(lambda: metric(cast.server, "baton_waiters") == 0, 70)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(cast.claim_next, cast.run(key), 25)
        eventually(lambda: metric(cast.server, "baton_waiters") == 1)
        ok(cast.admin.patch(f"/agents/{agent}", json={"dailyBudgetTokens": 6}))
        assert ok(waiting.result(15))["id"] == issue["id"]
