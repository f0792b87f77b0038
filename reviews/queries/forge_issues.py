"""Forge issues that were taken by their label."""

from django.db.models import F, QuerySet

from reviews.models import Status
from reviews.models.forges import ForgeThread


def due_for_closing() -> QuerySet[ForgeThread]:
    """Those that are still linked to the issue that they became, which is done, and not yet closed for that."""
    done = ForgeThread.objects.filter(issue=F("taken_as"), issue__status=Status.DONE)
    return done.exclude(closed_for=F("issue__completed_at"))


def not_closed() -> QuerySet[ForgeThread]:
    """Those of which the last attempt failed."""
    return due_for_closing().exclude(close_error="")
