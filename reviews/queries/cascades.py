"""Finding tree holds."""

from django.db.models import QuerySet

from reviews.actors import Actor
from reviews.models.cascades import TreeHold


def visible_holds(actor: Actor) -> QuerySet[TreeHold]:
    """Newest first, with all that a report shows."""
    holds = TreeHold.objects.filter(company__in=actor.company_ids).order_by("-created_at")
    return holds.select_related("journal", "root", "creator").prefetch_related("journal__steps")
