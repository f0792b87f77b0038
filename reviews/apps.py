from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.db import DEFAULT_DB_ALIAS, connections

from reviews.db.internals import DatabaseWrapper


class ReviewsConfig(AppConfig):
    name = "reviews"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        checks.register(check_backend)


def check_backend(**_: Any) -> list[checks.CheckMessage]:
    if isinstance(connections[DEFAULT_DB_ALIAS], DatabaseWrapper):
        return []
    message = "With this database backend Baton is slower, and does not notice a write that was never finished."
    return [checks.Warning(message, hint='Set ENGINE to "reviews.db.backend".', id="reviews.W001")]
