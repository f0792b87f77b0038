"""The queue, and the charts under it."""

from dataclasses import dataclass

from django.contrib.admin import AdminSite
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from reviews.models import Agent
from reviews.queries import figures, queue
from reviews.queries.people import over_budget
from tracker.admin import cells
from tracker.admin.access import actor_of


@dataclass(frozen=True)
class Bar:
    label: str
    value: str
    percent: float
    tone: str = ""
    reviews: int = 0


def queue_view(request: HttpRequest, site: AdminSite) -> HttpResponse:
    actor = actor_of(request)
    context = {
        **site.each_context(request),
        "title": "Queue",
        "company_count": len(actor.company_ids),
        "has_agents": Agent.objects.filter(company_id__in=actor.company_ids).exists(),
        "waiting": queue.waiting_for(actor),
        "needing": queue.needing_person(actor),
        "has_handed": queue.handed_to(actor).exists(),
        "flagged": queue.flagged_for(actor),
        "assigned": queue.assigned_to(actor),
        "escalated": queue.escalated(actor),
        "recoveries": queue.open_recoveries(actor),
        "failures": queue.failed_deliveries(actor),
        "stuck_holds": queue.stuck_holds(actor),
        "over_budget": over_budget().filter(company__in=actor.company_ids)[: queue.WAITING_SHOWN],
        "runs": queue.live_runs(actor),
    }
    return TemplateResponse(request, "desk/queue.html", context)


def count_view(request: HttpRequest) -> HttpResponse:
    return TemplateResponse(request, "desk/count.html", {"waiting_count": queue.count_waiting(actor_of(request))})


def charts_view(request: HttpRequest) -> HttpResponse:
    company_ids = actor_of(request).company_ids
    waits, counts = figures.time_in_review(company_ids), figures.open_by_status(company_ids)
    longest = max((each.median.total_seconds() for each in waits), default=0) or 1
    most = max(counts.values()) or 1
    times = [
        Bar(each.stage, cells.span(each.median), 100 * each.median.total_seconds() / longest, reviews=each.count)
        for each in waits
    ]
    statuses = [
        Bar(cells.words(status), f"{count:,}{'+' * (count == figures.COUNT_CAP)}", 100 * count / most, status)
        for status, count in counts.items()
    ]
    context = {"times": times, "statuses": statuses, "days": figures.WINDOW.days, "sample": figures.SAMPLE}
    return TemplateResponse(request, "desk/charts.html", context)
