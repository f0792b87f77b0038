from django.urls import path, re_path

from tracker.webhooks import views

urlpatterns = [
    path("<uuid:source_id>", views.receive),
    path("<uuid:source_id>/", views.receive),  # forges follow no redirect
    re_path("", views.no_such_source),
]
