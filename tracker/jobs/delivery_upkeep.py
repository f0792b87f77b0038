"""What deliveries, in and out, need by the clock."""

from datetime import timedelta

from django.conf import settings
from procrastinate.contrib.django import app

from reviews import db
from reviews.actions import deliveries, subscriptions
from reviews.core import outbox
from reviews.models.forges import WebhookSource
from reviews.queues import INCOMING


@app.periodic(cron="* * * * * */10")
@app.task(name="deliveries.resume", queue=INCOMING)
def resume(timestamp: int) -> None:
    """Picks up deliveries whose job failed or died with its worker. A job too many finds nothing to do."""
    outbox.queue_company_sending(subscriptions.due().values_list("subscription__company", flat=True).distinct())
    for source_id in deliveries.unprocessed().values_list("source_id", flat=True).distinct():
        outbox.queue_processing(source_id)


@app.periodic(cron="* * * * *")
@app.task(name="forges.reconcile_all", queue=INCOMING)
def reconcile_all(timestamp: int) -> None:
    """Finds what no webhook has told of: one that was lost, or a dismissal on Gitea."""
    for source in WebhookSource.objects.filter(enabled=True).exclude(forge_url=""):
        outbox.queue_reconciling(source.id, db.now())


@app.periodic(cron="17 * * * *")
@app.task(name="deliveries.prune", queue=INCOMING)
def prune(timestamp: int) -> None:
    deliveries.prune(timedelta(days=settings.BATON_DELIVERY_RETENTION_DAYS))
