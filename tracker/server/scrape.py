"""GET /metrics: the web processes' counts, and gauges read from the database."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
from django.db import connection
from django.db.models import Count
from django.db.models.functions import Now
from django.http import HttpResponse
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request

from reviews.models import Recovery, Run, live_run
from reviews.refusals import Code, Refusal
from tracker.api.endpoint import Endpoint
from tracker.server.chores import STALLED_SECONDS

JOB_DELAY = """
    SELECT coalesce(extract(epoch FROM now() - min(greatest(job.scheduled_at, event.at))), 0)
    FROM procrastinate_jobs job JOIN procrastinate_events event ON event.job_id = job.id AND event.type = 'deferred'
    WHERE job.status = 'todo' AND coalesce(job.scheduled_at, now()) <= now()
"""


class Metrics(Endpoint):
    schema = None

    def get(self, request: Request) -> HttpResponse:
        if not self.actor.is_instance_admin:
            raise Refusal(Code.FORBIDDEN, "Metrics cover every company, so they take an instance admin's key.")
        return HttpResponse(generate_latest(Everything()), content_type=CONTENT_TYPE_LATEST)


class Everything(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _from_processes()
        yield from _from_database()


def _from_processes() -> Iterator[Metric]:
    if not (directory := os.environ.get("PROMETHEUS_MULTIPROC_DIR")):
        yield from REGISTRY.collect()
        return
    for file in Path(directory).glob("gauge_live*.db"):
        pid = int(file.stem.rpartition("_")[2])
        if not psutil.pid_exists(pid):  # its counts stay in the totals, but its waiters went with it
            with suppress(FileNotFoundError):
                multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
    yield from multiprocess.MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]


def _from_database() -> Iterator[Metric]:
    jobs = GaugeMetricFamily("baton_jobs", "Jobs that are waiting, running or failed.", labels=["queue", "status"])
    for *labels, count in ProcrastinateJob.objects.values_list("queue_name", "status").annotate(Count("id")):
        jobs.add_metric(labels, count)
    yield jobs
    with connection.cursor() as cursor:
        cursor.execute(JOB_DELAY)
        yield GaugeMetricFamily("baton_job_delay_seconds", "The wait of the oldest due job.", cursor.fetchone()[0])
    alive = ProcrastinateWorker.objects.filter(last_heartbeat__gt=Now() - timedelta(seconds=STALLED_SECONDS))
    yield GaugeMetricFamily("baton_job_workers_alive", "1 while any job process sends heartbeats.", alive.exists())
    yield GaugeMetricFamily("baton_live_runs", "Runs whose lease holds.", Run.objects.filter(live_run()).count())
    recoveries = Recovery.objects.filter(status=Recovery.Status.OPEN)
    yield GaugeMetricFamily("baton_open_recoveries", "Issues whose run was lost.", recoveries.count())
