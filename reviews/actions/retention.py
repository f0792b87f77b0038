"""Forgetting what has served its purpose. Issues, comments, decisions and events are kept for good."""

from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from reviews.models import ProcessState, Run, StoredReply
from reviews.models.forges import ForgeThread, IncomingDelivery
from reviews.models.subscriptions import OutgoingDelivery

STORED_REPLY_LIFETIME = timedelta(hours=24)
BATCH = 1_000


def prune_stored_replies() -> None:
    _delete(StoredReply.objects.filter(created_at__lt=Now() - STORED_REPLY_LIFETIME))


def prune_runs(older_than: timedelta) -> None:
    """A run stays while it may resume, while its process may be at work, or while its workspace awaits deletion."""
    cleaned = Q(cleanup_state__in=[Run.CleanupState.DELETED, Run.CleanupState.SKIPPED])
    _delete(
        Run.objects.filter(finished_at__lt=Now() - older_than, locks=None)
        .filter(cleaned | Q(cleanup=Run.Cleanup.KEEP) | Q(workspace=""))
        .exclude(process_state=ProcessState.UNCERTAIN)
    )


def prune_deliveries(older_than: timedelta) -> None:
    """Those in and out, and pull requests that were never linked. Nothing that waits is removed."""
    cutoff = Now() - older_than
    _delete(IncomingDelivery.objects.filter(created_at__lt=cutoff, processed_at__isnull=False))
    _delete(OutgoingDelivery.objects.filter(created_at__lt=cutoff, next_attempt_at=None))
    _delete(ForgeThread.objects.filter(seen_at__lt=cutoff, issue=None, links_itself=True))


def _delete(rows: QuerySet[Any]) -> None:
    """In short transactions, however much has piled up."""
    while ids := list(rows.values_list("id", flat=True)[:BATCH]):
        rows.filter(id__in=ids).delete()
