"""GET /metrics."""

from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from rest_framework.request import Request

from tracker.api.endpoint import Endpoint
from tracker.api.identity import IsInstanceAdmin
from tracker.server.scrape import Everything


class Metrics(Endpoint):
    schema = None
    permission_classes = [IsInstanceAdmin]

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(Everything()), content_type=CONTENT_TYPE_LATEST)
