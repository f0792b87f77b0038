"""What GET /metrics reports: the web processes' counts, and gauges read from the database."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import product
from pathlib import Path

import psutil
from django.db import connection
from django.db.models import Count, F, Q
from django.db.models.functions import Now
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker
from prometheus_client import REGISTRY, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from reviews.models import Issue, Recovery, Run, StageType, live_run
from reviews.models.landing import Merge
from reviews.models.sweeps import LastSweep
from reviews.models.waits import STUCK
from tracker.server.chores import STALLED_SECONDS

JOB_DELAY = """
    SELECT coalesce(extract(epoch FROM now() - min(greatest(job.scheduled_at, event.at))), 0)
    FROM procrastinate_jobs job JOIN procrastinate_events event ON event.job_id = job.id AND event.type = 'deferred'
    WHERE job.status = 'todo' AND coalesce(job.scheduled_at, now()) <= now()
"""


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
    age = LastSweep.objects.values_list(Now() - F("finished_at"), flat=True).first()
    seconds = math.inf if age is None else age.total_seconds()
    yield GaugeMetricFamily("baton_sweep_age_seconds", "The time since any job process finished a sweep.", seconds)
    yield GaugeMetricFamily("baton_live_runs", "Runs whose lease holds.", Run.objects.filter(live_run()).count())
    recoveries = Recovery.objects.filter(status=Recovery.Status.OPEN)
    yield GaugeMetricFamily("baton_open_recoveries", "Issues whose run was lost.", recoveries.count())
    stages = GaugeMetricFamily("baton_pending_stages", "Stages that are pending.", labels=["type", "escalated"])
    pending = Issue.objects.filter(Q(deadline_at__isnull=False) | Q(pinned_user__isnull=False))  # each has an index
    counts = {
        tuple(labels): count for *labels, count in pending.values_list("stage__type", "escalated").annotate(Count("id"))
    }
    for kind, escalated in product(StageType.values, (False, True)):
        stages.add_metric([kind, str(escalated).lower()], counts.get((kind, escalated), 0))
    yield stages
    merges = GaugeMetricFamily("baton_merges", "Baton's own merges, by the last call's outcome.", labels=["state"])
    states = dict(Merge.objects.values_list("state").annotate(Count("id")))
    for state in Merge.State.values:
        merges.add_metric([state], states.get(state, 0))
    yield merges
    flagged = Issue.objects.filter(flagged_user__isnull=False)
    yield GaugeMetricFamily("baton_flagged_issues", "Issues that are flagged for a person.", flagged.count())
    stuck = GaugeMetricFamily("baton_stuck_issues", "Issues that are stuck, and with a person.", labels=["reason"])
    with_person = Issue.objects.filter(waiting_user__isnull=False, waiting_reason__in=STUCK)
    reasons = dict(with_person.values_list("waiting_reason").annotate(Count("id")))
    for reason in STUCK:
        stuck.add_metric([reason], reasons.get(reason, 0))
    yield stuck
