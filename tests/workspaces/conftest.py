import pytest

from tests.workspaces.repos import make_repository
from tracker.workspaces.directory import WorkspaceDirectory, default_root


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "my repo")


@pytest.fixture
def directory(repo):
    return WorkspaceDirectory(default_root(repo))


@pytest.fixture
def path(directory, repo):
    return directory.ensure("ACM-1", repo)
