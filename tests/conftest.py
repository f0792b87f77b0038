import gc

import pytest
from django.db import connection

pytest_plugins = ["tests.database", "tests.live"]
pytest.register_assert_rewrite("tests.cast", "tests.desk.visitors", "tests.waits.promise", "tests.webhooks.wiring")


@pytest.fixture
def team(db):
    """A company with an admin, an author `dev` and a reviewer `qa`, in a transaction that is rolled back."""
    from tests.cast import Team

    return Team()


@pytest.fixture
def racing_team(transactional_db):
    """The same, with real commits, for tests with threads."""
    from tests.cast import Team

    yield Team()
    with connection.cursor() as cursor:  # Django's flush passes over a table that it does not manage
        cursor.execute("DELETE FROM procrastinate_jobs")


@pytest.fixture(scope="session", autouse=True)
def no_saved_login(tmp_path_factory):
    """Whoever runs the tests may have run `baton login`, and their server is not to be touched."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


def pytest_collection_finish():
    """What has been imported lives to the end, so the collector need not walk it again and again."""
    gc.freeze()
