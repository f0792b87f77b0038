import pytest


@pytest.fixture(autouse=True)
def allow_loopback(settings):
    settings.BATON_ALLOWED_OUTBOUND_HOSTS = ["127.0.0.1", "hooks.test"]
