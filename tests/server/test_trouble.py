"""A real server with a stuck row, a frozen job process, silent callers or a full disk."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from tests.live import eventually, is_gone
from tests.server.cast import Cast, bearer, metric, ok

pytestmark = pytest.mark.slow


def cause(response):
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1"), response.text
    return response.json()["details"]["cause"]


def test_a_stuck_row_fails_only_its_writers_and_a_frozen_sweep_is_replaced(start_server):
    server = start_server("--workers", "1", env={"BATON_SILENCE_SECONDS": "1"})
    cast = Cast(server)
    agent, key = cast.agent()
    run, stuck, fine = cast.run(key), cast.issue(assigneeAgentId=agent)["id"], cast.issue(status="backlog")["id"]
    stranger = (other := Cast(server)).run(other.agent()[1])["token"]
    eventually(lambda: metric(server, "baton_sweep_age_seconds") < 5)
    (frozen := server.child("jobs")).suspend()

    def say(issue, *token):
        with server.client(*token) as client:
            return client.post(f"/issues/{issue}/comments", json={"body": "Hello"})

    with server.connect() as database, ThreadPoolExecutor(13) as pool:
        with database.transaction():
            database.execute("SELECT FROM reviews_issue WHERE id = %s FOR UPDATE", [stuck])
            retries = [pool.submit(say, stuck) for _ in range(12)]
            eventually(lambda: database.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
            ok(say(fine))
            assert say(stuck, stranger).status_code == 404
            ok(cast.admin.post(f"/heartbeat-runs/{run['id']}/heartbeat", headers=bearer(run["token"])))
            assert cast.claim_next(run, 0).status_code == 204
            waiting = pool.submit(cast.claim_next, run, 25)
            assert {cause(retry.result(20)) for retry in retries} == {"locked", "busy"}
        assert ok(waiting.result(30))["id"] == stuck
    assert ok(cast.admin.get(f"/issues/{stuck}/comments")) == []

    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as silent:
        assert silent.recv(1) == b""

    eventually(lambda: metric(server, "baton_sweep_age_seconds") > 5)
    eventually(lambda: is_gone(frozen))
    eventually(lambda: metric(server, "baton_sweep_age_seconds") < 5)


def test_followers_wake_together_but_not_one_whose_key_was_revoked(live_server_process):
    server, cast = live_server_process, Cast(live_server_process)
    agent, key = cast.agent()
    run, (leaver, doomed) = cast.run(key), cast.agent()
    after = ok(cast.admin.get(f"{cast.path}/events"))[-1]["cursor"]

    def follow(token):
        with server.client(token) as client:
            return client.get(f"{cast.path}/events", params={"after": after, "waitSeconds": 25})

    with ThreadPoolExecutor(16) as pool, server.connect() as database:
        followers = [pool.submit(follow, token) for token in [key, run["token"]] * 6]
        eventually(lambda: metric(server, "baton_waiters") == 12)
        revoked = [pool.submit(follow, doomed) for _ in range(4)]
        eventually(lambda: metric(server, "baton_waiters") == 16)
        database.execute("UPDATE reviews_apikey SET revoked_at = now() WHERE owner_agent_id = %s", [leaver])
        issue = cast.issue(assigneeAgentId=agent)["id"]
        assert {ok(each.result(20))[0]["entityId"] for each in followers} == {issue}
        assert {each.result(20).status_code for each in revoked} == {401}


@pytest.fixture
def small_disk(migrated_server):
    """A server whose data and log are on a file system of their own."""
    server = migrated_server("--workers", "1")
    copy = server.data.rename(f"{server.scratch} copy")
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "none", server.scratch], capture_output=True)
    subprocess.run(["mv", copy, server.data], check=True)
    try:
        if mounted.returncode:
            pytest.skip("this account may not mount a file system")
        yield server.start()
    finally:
        server.close()
        subprocess.run(["umount", "--lazy", server.scratch], capture_output=True)
        with suppress(FileNotFoundError):
            server.scratch.rmdir()


def test_on_a_full_disk_reads_work_and_writes_wait_for_room(small_disk):
    server, cast = small_disk, Cast(small_disk)
    issue, filler = cast.issue()["id"], server.scratch / "filler"
    eventually((server.data / "reserve").exists)
    workers = server.child("web").children()
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    assert os.statvfs(server.scratch).f_bavail == 0

    def serves_reads():
        # Each method is a new series in the metrics.
        for method in ("GET", "HEAD", "PUT", "POST", "PATCH", "DELETE", "OPTIONS"):
            for path in (f"/issues/{issue}", f"{cast.path}/issues", f"{cast.path}/events", f"/issues/{issue}/comments"):
                response = cast.admin.request(method, path)
                assert response.status_code == 200 if method in ("GET", "HEAD") else cause(response) == "disk_full"

    serves_reads()
    assert not any(map(is_gone, workers))

    with server.connect() as database, pytest.raises(psycopg.OperationalError):  # for want of another file of its log
        database.execute("SELECT pg_logical_emit_message(true, 'x', 'x'), pg_switch_wal() FROM generate_series(1, 10)")
    eventually(lambda: not (server.data / "reserve").exists() and server.is_healthy())
    serves_reads()

    filler.unlink()
    assert cast.issue()["issueNumber"] == 2
    eventually((server.data / "reserve").exists)
