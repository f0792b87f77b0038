from django.apps import AppConfig


class DeskConfig(AppConfig):
    name = "tracker.admin"
    label = "desk"  # "admin" is Django's own
