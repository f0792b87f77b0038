import threading

import pytest
from standardwebhooks import Webhook

from tests.cascades.support import Hook, use_hook
from tests.workspaces.conftest import directory, repo  # noqa: F401
from tracker.workspaces.hook import HookServer


@pytest.fixture
def hooked_team(request, settings):
    """Whichever team the test uses."""
    settings.BATON_ALLOWED_OUTBOUND_HOSTS = ["127.0.0.1"]
    return request.getfixturevalue("racing_team" if "racing_team" in request.fixturenames else "team")


@pytest.fixture
def hook(hooked_team):
    with Hook() as hook:
        hook.secret = use_hook(hooked_team, hook.url)
        yield hook


@pytest.fixture
def git_hook(hooked_team, directory):  # noqa: F811
    """The hook that ships with Baton, serving `directory`."""
    with HookServer(("127.0.0.1", 0), directory, None) as server:
        server.signer = Webhook(use_hook(hooked_team, f"http://127.0.0.1:{server.server_port}/"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
