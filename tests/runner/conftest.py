from contextlib import closing

import pytest

from tests.runner.team import Team


@pytest.fixture
def team(live_server_process, tmp_path):
    with closing(Team(live_server_process, tmp_path)) as team:
        yield team
