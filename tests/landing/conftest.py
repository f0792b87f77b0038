from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.landing.forge")


@pytest.fixture(autouse=True)
def allow_loopback(settings):
    settings.BATON_ALLOWED_OUTBOUND_HOSTS = ["127.0.0.1"]


@pytest.fixture
def forge_of(team):
    """`forge_of(GitHub)` gives a `Forge` that is connected to the team."""
    from tests.landing.forge import Forge

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Forge(team, *arguments, **options))


@pytest.fixture
def github(forge_of):
    return forge_of()


@pytest.fixture(params=["GitHub", "GitLab", "Gitea"])
def forge(request, forge_of):
    from tests.webhooks import senders

    return forge_of(getattr(senders, request.param))
