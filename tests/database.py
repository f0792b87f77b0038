"""A pytest plugin that gives pytest-django a scratch PostgreSQL, or the one in DATABASE_URL."""

import os
import secrets
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.conf import settings

from tracker.server.postgres import EmbeddedPostgres

NOT_DURABLE = ["fsync=off", "synchronous_commit=off", "full_page_writes=off"]


def pytest_configure():
    settings.SECRET_KEY = secrets.token_urlsafe(50)
    settings.SECRET_KEY_FALLBACKS = []
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@contextmanager
def scratch_postgres():
    with tempfile.TemporaryDirectory(prefix="baton-test-") as directory:
        postgres = EmbeddedPostgres(Path(directory), NOT_DURABLE)
        with postgres.running():
            yield postgres


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix):
    """pytest-django asks for this just before it creates the test database. Each xdist worker gets its own server."""
    if os.environ.get("DATABASE_URL"):
        yield
        return
    with scratch_postgres() as postgres:
        settings.DATABASES["default"]["HOST"] = postgres.connection["host"]
        yield


def pytest_collection_modifyitems(items):
    for item in items:
        if {"live_server_process", "start_server"} & set(item.fixturenames):
            item.add_marker(pytest.mark.live)
