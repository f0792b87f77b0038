"""How a company's receivers are doing."""

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from reviews.models.subscriptions import RETRYING, OutgoingDelivery, Subscription

# Of rows from `with_health`.
IN_TROUBLE = Q(has_failures=True) | Q(last_error__isnull=False)


def own_deliveries(which: Q) -> QuerySet[OutgoingDelivery]:
    """For a subquery."""
    return OutgoingDelivery.objects.filter(which, subscription=OuterRef("pk"))


def with_health(rows: QuerySet[Subscription]) -> QuerySet[Subscription]:
    """`last_error` is that of a delivery which is still being tried. With `has_failures`, some were given up."""
    latest = own_deliveries(RETRYING).order_by("-last_attempt_at").values("last_error")[:1]
    failed = own_deliveries(Q(state=OutgoingDelivery.State.FAILED))
    return rows.annotate(last_error=Subquery(latest), has_failures=Exists(failed))
