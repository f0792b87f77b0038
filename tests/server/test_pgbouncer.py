"""Two servers on one external database, behind PgBouncer in transaction mode."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from tests.database import scratch_postgres
from tests.live import LiveServer, eventually
from tests.server.cast import Cast, metric, ok
from tests.server.pooler import pooler

pytestmark = pytest.mark.slow


@pytest.fixture
def urls():
    """The pooled URL and the direct one."""
    with scratch_postgres() as postgres, pooler(postgres.connection) as pooled:
        yield f"postgresql://?{urlencode(pooled)}", postgres.url


def test_servers_that_start_together_install_once_and_wake_each_others_waiters(urls):
    pooled, direct = urls
    shared = {"DATABASE_URL": pooled, "BATON_SECRET_KEY": "one key for both"}
    polling = LiveServer("--workers", "1", env=shared)
    listening = LiveServer("--workers", "1", env={**shared, "BATON_DIRECT_DATABASE_URL": direct})
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        for server in (polling, listening):
            stack.callback(server.close)
            server.launch()
        eventually(lambda: polling.is_healthy() and listening.is_healthy(), 90)
        [installer] = [server for server in (polling, listening) if (server.data / "credentials.json").exists()]
        other = listening if installer is polling else polling
        (other.data / "credentials.json").write_bytes((installer.data / "credentials.json").read_bytes())

        for here, there in ((polling, listening), (listening, polling)):
            cast = Cast(here)
            agent, key = cast.agent()
            waiting = pool.submit(cast.claim_next, cast.run(key), 60)
            eventually(lambda here=here: metric(here, "baton_waiters"))
            issue = ok(there.client().post(f"{cast.path}/issues", json={"title": "Task", "assigneeAgentId": agent}))
            assert ok(waiting.result(15))["id"] == issue["id"]

        assert "behind a pooler" in polling.log
        assert "Waiters are polled" not in listening.log
        assert '"level":"error"' not in polling.log + listening.log
