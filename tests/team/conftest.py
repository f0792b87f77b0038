from contextlib import closing

import pytest

from tests.team.project import Project


@pytest.fixture
def project(live_server_process, tmp_path):
    with closing(Project(live_server_process, tmp_path)) as project:
        yield project
