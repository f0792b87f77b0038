from importlib import import_module
from pkgutil import walk_packages

from django.apps import AppConfig

JOB_PACKAGES = ("reviews.jobs", "tracker.jobs")


class ServerConfig(AppConfig):
    name = "tracker.server"

    def ready(self) -> None:
        """Registers every job, so that a new one needs nothing but its module."""
        for package in JOB_PACKAGES:
            for module in walk_packages(import_module(package).__path__, f"{package}."):
                import_module(module.name)
