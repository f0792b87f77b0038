import pytest
from django.core.cache import cache

pytest.register_assert_rewrite("tests.people.support")


@pytest.fixture
def admin(team):
    from tests.desk.visitors import Visitor

    return Visitor(team.admin)


@pytest.fixture
def root(team):
    """An instance admin who is in another company."""
    from tests.cast import Team

    return Team().member(is_superuser=True)


@pytest.fixture
def outbox(settings, mailoutbox):
    settings.EMAIL_HOST = "mail.example.com"  # never called: tests keep mail in memory
    cache.clear()
    return mailoutbox
