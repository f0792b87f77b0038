from importlib import import_module
from pkgutil import iter_modules

from django.urls import URLPattern, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView

from tracker.api import routes
from tracker.api.errors import no_such_route
from tracker.api.health import health

BUSIEST = ["issues", "checkout", "comments"]  # Django tries patterns in order
modules = dict.fromkeys([*BUSIEST, *(module.name for module in iter_modules(routes.__path__))])
resources: list[URLPattern] = [
    pattern for module in modules for pattern in import_module(f"{routes.__name__}.{module}").urlpatterns
]

urlpatterns = [
    path("health", health),
    *resources,
    re_path("^(?:schema/?|openapi.json)$", SpectacularJSONAPIView.as_view()),
    re_path("^docs/?$", SpectacularSwaggerView.as_view(url="/api/openapi.json")),
    re_path("", no_such_route),
]
