"""Hourly pruning of stored replies, logs and finished runs."""

from datetime import timedelta

from django.conf import settings
from procrastinate.contrib.django import app

from reviews.actions import retention


@app.periodic(cron="43 * * * *")
@app.task(name="retention.prune")
def prune(timestamp: int) -> None:
    retention.prune_stored_replies()
    retention.prune_logs(timedelta(days=settings.BATON_LOG_RETENTION_DAYS))
    retention.prune_runs(timedelta(days=settings.BATON_RUN_RETENTION_DAYS))
