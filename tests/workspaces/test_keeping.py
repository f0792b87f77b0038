"""What a worktree must not lose or trip over: submodules, a lock, and a branch called `baton`."""

import pytest

from tests.workspaces.repos import commit, git, make_repository
from tracker.workspaces.branches import Branch
from tracker.workspaces.errors import RefusedError, WorkspaceError
from tracker.workspaces.repository import Repository
from tracker.workspaces.scratch import scratch_for
from tracker.workspaces.worktree import Worktree

FILES = "-c", "protocol.file.allow=always"


def add_submodule(repo, library, path):
    git(repo, *FILES, "submodule", "add", "-q", library, path)
    git(repo, *FILES, "submodule", "update", "-q", "--init", "--recursive")
    git(repo, "commit", "-qm", "Add a library")


@pytest.fixture
def nested(repo, tmp_path):
    """`repo` has the submodule `my lib`, which has `inner`."""
    library = make_repository(tmp_path / "library")
    add_submodule(library, make_repository(tmp_path / "inner"), "inner")
    add_submodule(repo, library, "my lib")
    return library


def test_submodules_are_filled_and_their_work_outlives_the_worktree(directory, repo, nested):
    path = directory.ensure("ACM-2", repo)
    assert (path / "my lib/inner/edited").read_text() == "one\n"
    assert git(path / "my lib", "remote", "get-url", "origin") == str(nested)
    for each in "my lib/inner", "my lib", ".":
        git(path / each, "add", "-A")
        commit(path / each, "made", f"in {each}\n")
    (path / "my lib/draft").write_text("never committed\n")
    directory.delete("ACM-2")
    git(repo / "my lib", "gc", "-q", "--prune=now")
    assert git(repo / "my lib", "show", "refs/baton/ACM-2/submodules/deleted/my%20lib/work:draft") == "never committed"
    assert (directory.ensure("ACM-2", repo) / "my lib/inner/made").read_text() == "in my lib/inner\n"


def test_a_submodule_that_only_the_worktree_has_is_saved_too(directory, repo, path, tmp_path):
    add_submodule(path, make_repository(tmp_path / "library"), "lib")
    git(path / "lib", "switch", "-qc", "aside")
    commit(path / "lib", "made", "on a branch\n")
    git(path / "lib", "switch", "-q", "main")
    directory.delete("ACM-1")
    assert git(repo, "show", "refs/baton/ACM-1/submodules/deleted/lib/heads/aside:made") == "on a branch"


def test_no_review_starts_without_a_submodules_commit(directory, repo, nested):
    path = directory.ensure("ACM-2", repo)
    commit(path / "my lib", "made", "never pushed\n")
    git(path, "commit", "-qam", "Use it")
    branch = Branch(Worktree.of(repo / ".git", path), Repository(repo))
    with pytest.raises(RefusedError, match="my lib is at a commit that has not been pushed"):
        branch.require_submodules_published("main")
    with scratch_for(Repository(repo), directory.root, "run") as scratch, pytest.raises(WorkspaceError, match="my lib"):
        scratch.check_out(git(path, "rev-parse", "HEAD"))
    git(path / "my lib", "push", "-q", "origin", "HEAD:refs/heads/topic")
    branch.require_submodules_published("main")


def test_pruning_spares_the_only_copy_of_a_nested_repository(directory, path):
    make_repository(path / "nested")
    git(path, "add", "nested"), git(path, "commit", "-qm", "Add only a link")
    directory.prune("ACM-1")
    assert (path / "nested/edited").exists()


def test_a_locked_worktree_is_left_alone(directory, repo, path):
    git(repo, "worktree", "lock", path)
    for call in directory.delete, directory.prune, lambda name: directory.rollback(name, "a"):
        with pytest.raises(RefusedError, match="git worktree lock"):
            call("ACM-1")
    away = path.rename(path.with_name("unmounted"))
    with pytest.raises(RefusedError, match="git worktree lock"):
        directory.ensure("ACM-1", repo)
    away.rename(path)
    git(repo, "worktree", "unlock", path)
    directory.delete("ACM-1")
    assert not path.exists()


def test_pruning_spares_a_command_and_a_rollback(directory, path):
    with directory.occupied("ACM-1", None), pytest.raises(RefusedError, match="still in"):
        directory.prune("ACM-1")
    directory.rollback("ACM-1", "a")
    directory.prune("ACM-1")
    assert path.exists()


def test_a_branch_called_baton_blocks_nothing(directory, tmp_path):
    repo = make_repository(tmp_path / "other")
    git(repo, "branch", "baton")
    commit(directory.ensure("ACM-2", repo), "made", "work\n")
    directory.delete("ACM-2")
    git(repo, "branch", "-d", "baton")
    assert git(directory.ensure("ACM-2", repo), "show", "HEAD:made") == git(repo, "show", "baton-ACM-2:made") == "work"
