"""A pytest plugin that gives pytest-django a scratch PostgreSQL, or the one in DATABASE_URL."""

import os
import secrets
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.conf import settings

from tracker.server.postgres import NOT_DURABLE, EmbeddedPostgres

NO_IDLE_LIMIT = "idle_in_transaction_session_timeout=0"  # a test may rest in its transaction, at a breakpoint too
POSTGRESQL_15 = "/usr/lib/postgresql/15/bin"  # where Debian puts it


def pytest_configure():
    settings.SECRET_KEY = secrets.token_urlsafe(50)
    settings.SECRET_KEY_FALLBACKS = []
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@contextmanager
def scratch_postgres(programs=None):
    with tempfile.TemporaryDirectory(prefix="baton-test-") as directory:
        postgres = EmbeddedPostgres(Path(directory), programs=programs, settings=[*NOT_DURABLE, NO_IDLE_LIMIT])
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


def require_program(path):
    """Skips the test where a system program is absent, except in CI, which installs them all."""
    if not Path(path).exists():
        (pytest.fail if os.environ.get("BATON_REQUIRE_PROGRAMS") else pytest.skip)(f"{path} is not installed")
    return Path(path)
