"""The one route that needs no login and reads the database."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from reviews import db
from tracker.api import wire


@csrf_exempt
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """While the database is away the query fails, and the server answers 503 as for any other request."""
    db.now()
    return wire.respond(200, wire.encode({"status": "ok"}))
