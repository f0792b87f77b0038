"""What deliveries, in and out, need by the clock."""

from datetime import timedelta

from django.conf import settings
from procrastinate.contrib.django import app

from reviews import announcing
from reviews.actions import deliveries, subscriptions
from reviews.announcing import INCOMING
from reviews.models.forges import IncomingDelivery


@app.periodic(cron="* * * * * */10")
@app.task(name="deliveries.resume", queue=INCOMING)
def resume(timestamp: int) -> None:
    """Picks up deliveries whose job failed or died with its worker. A job too many finds nothing to do."""
    announcing.queue_sending(subscriptions.due().values_list("subscription_id", flat=True).distinct())
    for source_id in IncomingDelivery.objects.filter(processed_at=None).values_list("source_id", flat=True).distinct():
        announcing.queue_processing(source_id)


@app.periodic(cron="17 * * * *")
@app.task(name="deliveries.prune", queue=INCOMING)
def prune(timestamp: int) -> None:
    deliveries.prune(timedelta(days=settings.BATON_DELIVERY_RETENTION_DAYS))
