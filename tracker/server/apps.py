from importlib import import_module
from importlib.util import find_spec
from pkgutil import walk_packages

from django.apps import AppConfig

JOB_PACKAGES = ("reviews.jobs", "tracker.jobs")


class ServerConfig(AppConfig):
    name = "tracker.server"

    def ready(self) -> None:
        """Registers every job, so that a new one needs nothing but its module."""
        for package in filter(find_spec, JOB_PACKAGES):
            for module in walk_packages(import_module(package).__path__, f"{package}."):
                import_module(module.name)
