"""Who ended a run, and why."""

from reviews.models import Event, Run


def cancellation_of(run: Run) -> Event | None:
    """The event that began it: the first request to stop, or else the cancellation itself."""
    events = Event.objects.filter(entity_type="run", entity_id=run.id).select_related("actor_agent", "actor_user")
    return events.filter(action__in=["run.cancel_requested", "run.cancelled"]).order_by("id").first()
