"""Long polls on a real server. Each wait is far longer than the time allowed, so only a wake-up passes."""

import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live import eventually
from tests.server.cast import Cast, bearer, metric, ok

LISTENERS = "FROM pg_stat_activity WHERE application_name = 'baton-listener'"


@pytest.fixture
def cast(live_server_process):
    eventually(lambda: metric(live_server_process, "baton_waiters") == 0, 70)
    return Cast(live_server_process)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(40) as pool:
        yield pool


def await_waiters(cast, count):
    eventually(lambda: metric(cast.server, "baton_waiters") == count)


@pytest.mark.parametrize("assigned", [True, False])
def test_more_waiters_than_threads_leave_the_api_free_and_each_issue_wakes_one(cast, pool, assigned):
    agent, key = cast.agent()
    waiting = [pool.submit(cast.claim_next, cast.run(key), 60) for _ in range(16)]
    await_waiters(cast, 16)
    issues = {cast.issue(assigneeAgentId=agent if assigned else None)["id"] for _ in waiting}
    assert {ok(waiter.result(15))["id"] for waiter in waiting} == issues


def test_the_feed_wakes_on_an_event(cast, pool):
    cast.issue()
    cursor = ok(cast.admin.get(f"{cast.path}/events"))[-1]["cursor"]
    waiting = pool.submit(cast.admin.get, f"{cast.path}/events", params={"after": cursor, "waitSeconds": 60})
    await_waiters(cast, 1)
    issue = cast.issue()
    assert ok(waiting.result(15))[0]["entityId"] == issue["id"]


def test_waiting_keeps_a_short_lease_alive_and_ends_with_a_plain_empty_reply(cast):
    run = cast.run(cast.agent()[1], leaseSeconds=2)
    began = time.monotonic()
    response = cast.claim_next(run, 3)
    assert response.status_code == 204 and time.monotonic() - began >= 3
    assert "X-Baton-Wait" not in response.headers
    ok(cast.admin.post(f"/heartbeat-runs/{run['id']}/heartbeat", json={}, headers=bearer(run["token"])))


def test_a_waiter_that_hangs_up_claims_nothing(cast):
    agent, key = cast.agent()
    caller = http.client.HTTPConnection("127.0.0.1", cast.server.port)
    headers = {**bearer(cast.run(key)["token"]), "Content-Type": "application/json"}
    caller.request("POST", "/api/agents/me/claim-next", json.dumps({"waitSeconds": 60}), headers)
    await_waiters(cast, 1)
    caller.close()
    await_waiters(cast, 0)
    issue = cast.issue(assigneeAgentId=agent)
    assert ok(cast.claim_next(cast.run(key), 0))["id"] == issue["id"]


def test_work_that_arrives_while_the_listener_is_lost_is_still_found(cast, pool):
    agent, key = cast.agent()
    waiting = pool.submit(cast.claim_next, cast.run(key), 60)
    await_waiters(cast, 1)
    with cast.server.connect() as database:
        assert eventually(lambda: database.execute(f"SELECT pg_terminate_backend(pid, 5000) {LISTENERS}").rowcount)
        issue = cast.issue(assigneeAgentId=agent)
        assert ok(waiting.result(15))["id"] == issue["id"]
        eventually(lambda: database.execute(f"SELECT {LISTENERS}").rowcount)
