from django.urls import include, path
from django.views.generic import RedirectView

from tracker.admin.site import site
from tracker.api.metrics import Metrics
from tracker.server import outages

handler400, handler500 = outages.bad_request, outages.server_error

urlpatterns = [
    path("api/", include("tracker.api.urls")),
    path("webhooks/", include("tracker.webhooks.urls")),
    path("admin/", site.urls),
    path("account/", include("tracker.admin.account.urls")),
    path("metrics", Metrics.as_view()),
    path("", RedirectView.as_view(url="/admin/")),
]
