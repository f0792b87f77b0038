from contextlib import ExitStack

import pytest


@pytest.fixture(autouse=True)
def allow_loopback(settings):
    settings.BATON_ALLOWED_OUTBOUND_HOSTS = ["127.0.0.1", "hooks.test"]


@pytest.fixture
def forge_of(team):
    """`forge_of(GitHub)` gives a `FakeForge` that is connected to the team."""
    from tests.webhooks.fake_forge import FakeForge

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(FakeForge(team, *arguments, **options))


@pytest.fixture
def issue_forge(team):
    """`issue_forge(GitHub)` gives an `IssueForge` that is connected to the team."""
    from tests.webhooks.issue_forge import IssueForge

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(IssueForge(team, *arguments, **options))
