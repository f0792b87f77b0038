import subprocess
from pathlib import Path

import pytest
from django.db import connection
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from tests.live import BATON, eventually
from tests.server.cast import Cast, ok
from tracker.server import chores

pytestmark = pytest.mark.slow


def probe_worker(server, reports, deliveries):
    script = f"import runpy; runpy.run_path({str(Path(__file__).with_name('probe_worker.py'))!r})"
    environment = {**server.env, "PROBE_DIRECTORY": str(reports), "PROBE_DELIVERIES": str(deliveries)}
    return subprocess.Popen([*BATON, "manage", "--data", server.data, "shell", "-c", script], env=environment)


def test_a_separate_worker_is_not_starved_by_deliveries_and_its_jobs_outlive_it(start_server, tmp_path):
    server = start_server("--no-jobs", "--workers", "1", env={"BATON_DELIVERY_CONCURRENCY": "12"})

    def deliveries(worker):
        return {path.name.split()[1] for path in tmp_path.glob(f"delivery * by {worker.pid}")}

    with probe_worker(server, tmp_path, 30) as first:
        try:
            eventually(lambda: (tmp_path / "committed").exists() and len(deliveries(first)) == 12)
        finally:
            first.kill()
    (tmp_path / "go on").touch()
    with probe_worker(server, tmp_path, 0) as second:
        try:
            eventually(lambda: len(deliveries(second)) == 30)
        finally:
            second.terminate()
    assert second.returncode == 0
    assert not (tmp_path / "rolled back").exists()

    cast = Cast(server)
    run = cast.run(cast.agent()[1], leaseSeconds=1)
    with subprocess.Popen([*BATON, "worker", "--data", server.data], env=server.env) as worker, server.connect() as sql:
        try:
            eventually(lambda: sql.execute("SELECT FROM reviews_run WHERE status = 'timed_out'").rowcount)
        finally:
            worker.terminate()
    assert worker.returncode == 0
    assert ok(cast.admin.get(f"/heartbeat-runs/{run['id']}"))["status"] == "timed_out"


def test_a_job_that_outlasts_a_graceful_stop_is_not_given_to_another(start_server, tmp_path):
    server = start_server("--no-jobs", "--workers", "1")
    with probe_worker(server, tmp_path, 1) as worker, server.connect() as sql:
        try:
            eventually(lambda: list(tmp_path.glob("delivery *")))
            worker.terminate()
            (stopped_at,) = sql.execute("SELECT now()").fetchone()
            beating = "SELECT FROM procrastinate_workers WHERE last_heartbeat > %s + interval '1.5 s'"
            eventually(lambda: sql.execute(beating, [stopped_at]).rowcount, 10)
        finally:
            (tmp_path / "go on").touch()
        assert worker.wait(30) == 0
        assert not sql.execute("SELECT FROM procrastinate_jobs WHERE task_name = 'slow_delivery'").rowcount


def job(status, *, silent_for=0, days_old=0):
    """A job in some state, whose worker was last heard from so many seconds ago."""
    identifier = app.configure_task("probe").defer()
    with connection.cursor() as cursor:
        cursor.execute(
            """
            WITH worker AS (
                INSERT INTO procrastinate_workers (last_heartbeat) VALUES (now() - %s * interval '1 s') RETURNING id
            )
            UPDATE procrastinate_jobs SET status = %s, worker_id = (SELECT id FROM worker) WHERE id = %s;
            UPDATE procrastinate_events SET at = now() - %s * interval '1 day' WHERE job_id = %s
            """,
            [silent_for, status, identifier, days_old, identifier],
        )
    return identifier


def statuses():
    return dict(ProcrastinateJob.objects.values_list("id", "status"))


@pytest.mark.django_db
def test_only_the_jobs_of_silent_workers_are_retried():
    running, stalled = job("doing"), job("doing", silent_for=60)
    chores.retry_stalled_jobs()
    assert statuses() == {running: "doing", stalled: "todo"}


@pytest.mark.django_db
def test_old_failed_jobs_are_pruned_and_waiting_ones_never():
    job("failed", days_old=8)
    recent, waiting = job("failed", days_old=6), job("todo", days_old=8)
    chores.prune_jobs()
    assert statuses() == {recent: "failed", waiting: "todo"}
