"""Forgetting what has served its purpose. Issues, comments, decisions and events are kept for good."""

from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from reviews.models import LogChunk, ProcessState, Run, StoredReply

STORED_REPLY_LIFETIME = timedelta(hours=24)
BATCH = 1_000


def prune_stored_replies() -> None:
    delete_in_batches(StoredReply.objects.filter(created_at__lt=Now() - STORED_REPLY_LIFETIME))


def prune_runs(older_than: timedelta) -> None:
    """A run stays while it may resume, while its process may be at work, or while its workspace awaits deletion."""
    cleaned = Q(cleanup_state__in=[Run.CleanupState.DELETED, Run.CleanupState.SKIPPED])
    delete_in_batches(
        Run.objects.filter(finished_at__lt=Now() - older_than, locks=None)
        .filter(cleaned | Q(cleanup=Run.Cleanup.KEEP) | Q(workspace=""))
        .exclude(process_state=ProcessState.UNCERTAIN)
    )


def prune_logs(older_than: timedelta) -> None:
    """Counted from the end of the run."""
    cutoff = Now() - older_than
    delete_in_batches(LogChunk.objects.filter(created_at__lt=cutoff, run__finished_at__lt=cutoff))


def delete_in_batches(rows: QuerySet[Any]) -> None:
    """Its transactions stay short, however much has piled up."""
    while ids := list(rows.values_list("id", flat=True)[:BATCH]):
        rows.filter(id__in=ids).delete()
