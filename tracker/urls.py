from importlib import import_module
from pathlib import Path

from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from tracker.server.scrape import Metrics

urlpatterns: list[URLPattern | URLResolver] = [
    path("api/", include("tracker.api.urls")),
    path("webhooks/", include("tracker.webhooks.urls")),
    path("metrics", Metrics.as_view()),
    path("", RedirectView.as_view(url="/admin/")),
]

HERE = Path(__file__).parent
if (HERE / "admin/site.py").exists():
    urlpatterns.append(path("admin/", import_module("tracker.admin.site").site.urls))
