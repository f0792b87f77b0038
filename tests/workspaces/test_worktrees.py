"""Rollback, restore and delete on real git worktrees."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.workspaces.repos import commit, do_awkward_work, do_work, git, make_repository, picture
from tracker.workspaces.errors import GoneError, OvertakenError, RefusedError, WorkspaceError
from tracker.workspaces.git import Git
from tracker.workspaces.ledger import Ledger


def test_each_issue_gets_its_own_branch_and_keeps_its_work(directory, repo, path):
    do_work(path)
    worked = picture(path)
    assert directory.ensure("ACM-1", repo) == directory.ensure(str(path), repo) == path
    assert picture(path) == worked
    assert git(directory.ensure("ACM-2", repo), "status", "--short", "--branch") == "## baton/ACM-2"


def test_rollback_resets_and_restore_brings_everything_back(directory, repo, path):
    fresh = picture(path)
    do_work(path)
    do_awkward_work(path)
    worked = picture(path)
    commit(repo, "later", "main moves on\n")

    directory.rollback("ACM-1", "a")
    assert picture(path) == fresh
    assert git(repo, "show", "refs/baton/ACM-1/saved/a:script") == "#!/bin/sh"
    assert "build.log" not in git(repo, "ls-tree", "-r", "refs/baton/ACM-1/saved/a")

    git(repo, "gc", "--quiet", "--prune=now")
    directory.restore("ACM-1", "a")
    assert picture(path) == worked
    assert git(path, "show", ":edited") == "staged"


def test_a_conflicted_merge_on_another_branch_comes_back(directory, repo, path):
    fresh = picture(path)
    git(path, "switch", "-qc", "feature")
    commit(path, "edited", "ours\n")
    commit(repo, "edited", "theirs\n")
    git(path, "merge", "main", check=False)
    worked, feature = picture(path), git(repo, "rev-parse", "feature")
    directory.rollback("ACM-1", "a")
    assert (picture(path), git(repo, "rev-parse", "feature")) == (fresh, feature)
    directory.restore("ACM-1", "a")
    assert picture(path) == worked
    assert git(path, "rev-parse", "MERGE_HEAD") == git(repo, "rev-parse", "main")


def test_a_worktree_added_by_hand_returns_to_where_it_started(directory, repo):
    path = directory.root / "mine"
    git(repo, "worktree", "add", "-q", path)
    do_work(path)
    worked = picture(path)
    directory.rollback("mine", "a")
    assert (git(path, "rev-parse", "HEAD"), git(path, "status", "--short")) == (git(repo, "rev-parse", "HEAD"), "")
    directory.restore("mine", "a")
    assert picture(path) == worked


def test_a_lock_file_left_by_a_killed_git_stops_nothing(directory, repo, path):
    (repo / ".git/worktrees/ACM-1/index.lock").touch()
    directory.rollback("ACM-1", "a")
    directory.restore("ACM-1", "a")
    commit(path, "more", "git works\n")
    assert git(path, "log", "-1", "--format=%s") == "Write more"


def test_repeated_and_concurrent_calls_act_once(directory, path):
    do_work(path)
    worked = picture(path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: directory.rollback("ACM-1", "a", 1), range(4)))
        list(pool.map(lambda _: directory.restore("ACM-1", "a", 2), range(4)))
    assert picture(path) == worked
    (path / "edited").write_text("work goes on\n")
    directory.restore("ACM-1", "a", 2)
    assert (path / "edited").read_text() == "work goes on\n"


@pytest.mark.parametrize("first_try_arrived", [True, False])
def test_a_rollback_that_arrives_after_its_restore_changes_nothing(directory, path, first_try_arrived):
    do_work(path)
    worked = picture(path)
    if first_try_arrived:
        directory.rollback("ACM-1", "a", 1)
    directory.restore("ACM-1", "a", 2)
    with pytest.raises(OvertakenError):
        directory.rollback("ACM-1", "a", 1)
    assert picture(path) == worked


def test_restore_never_brings_back_another_cascades_snapshot(directory, path):
    do_work(path)
    directory.rollback("ACM-1", "a")
    rolled_back = picture(path)
    directory.restore("ACM-1", "b")
    assert picture(path) == rolled_back


def test_work_done_since_the_rollback_is_saved_before_a_restore(directory, repo, path):
    directory.rollback("ACM-1", "a")
    (path / "since").write_text("newer\n")
    directory.restore("ACM-1", "a")
    assert git(repo, "show", "refs/baton/ACM-1/replaced:since") == "newer"


def test_a_rollback_that_cannot_finish_is_still_undone(directory, repo, path):
    do_work(path)
    worked = picture(path)
    (repo / ".git/info/attributes").write_text("removed filter=broken\n")
    for name, value in {"clean": "cat", "smudge": "false", "required": "true"}.items():
        git(repo, "config", f"filter.broken.{name}", value)
    with pytest.raises(WorkspaceError, match="filter"):
        directory.rollback("ACM-1", "a")
    directory.restore("ACM-1", "a")
    assert picture(path) == worked


def test_files_made_after_an_interrupted_call_are_set_aside_not_destroyed(directory, repo):
    git(repo, "switch", "-qc", "baton/ACM-1")
    with pytest.raises(WorkspaceError, match="already"):
        directory.ensure("ACM-1", repo)
    git(repo, "switch", "-q", "main")
    git(repo, "worktree", "add", "-q", directory.root / "ACM-1", "baton/ACM-1")
    (directory.root / "ACM-1" / "by-hand").write_text("mine\n")
    directory.ensure("ACM-1", repo)
    assert [file.read_text() for file in directory.root.rglob("by-hand")] == ["mine\n"]


def test_delete_removes_the_worktree_and_keeps_the_work_in_git(directory, repo, path):
    do_work(path)
    do_awkward_work(path)
    directory.delete("ACM-1", "run-1")
    assert not path.exists()
    assert "ACM-1" not in git(repo, "worktree", "list")
    assert git(repo, "show", "refs/baton/ACM-1/deleted:edited") == "unstaged"
    for call in (directory.rollback, directory.restore):
        with pytest.raises(GoneError):
            call("ACM-1", "a")

    directory.ensure("ACM-1", repo)
    directory.delete("ACM-1", "run-1")  # a late repeat spares the next run's worktree
    assert (path / "committed").exists()


def test_a_deleted_workspace_is_restored_from_the_ref(directory, path):
    do_work(path)
    worked = picture(path)
    directory.rollback("ACM-1", "a")
    directory.delete("ACM-1")
    directory.restore("ACM-1", "a")
    assert picture(path) == worked


def test_delete_removes_the_shelves_of_a_worktree_that_is_already_gone(directory, repo, path):
    do_work(path)
    directory.rollback("ACM-1", "a")
    shelves = directory.root / ".baton/ACM-1/shelves"
    git(repo, "worktree", "remove", str(path))
    assert any(shelves.iterdir())
    directory.delete("ACM-1")
    assert not shelves.exists()


class Killed(BaseException):
    pass


def dies_at(monkeypatch, moment, call):
    """Run `call`, cut off before its `moment`-th change. False if it makes fewer."""
    changes = itertools.count()

    def cut(function, counts=lambda *_: True):
        def wrapper(*arguments, **options):
            if counts(*arguments) and next(changes) == moment:
                raise Killed
            return function(*arguments, **options)

        return wrapper

    with monkeypatch.context() as patch:
        patch.setattr(Git, "__call__", cut(Git.__call__, lambda _, verb, *rest: verb in ("update-ref", "worktree")))
        patch.setattr(
            shutil, "rmtree", cut(shutil.rmtree, lambda target: ".git" in str(target) or "ACM" in str(target))
        )
        for owner, name in ((Ledger, "write"), (Path, "rename"), (Path, "replace")):
            patch.setattr(owner, name, cut(getattr(owner, name), lambda target, *_: not str(target).endswith(".new")))
        try:
            call()
        except Killed:
            return True
    return False


@pytest.mark.parametrize("retried", [True, False])
def test_a_rollback_cut_off_at_any_point_is_finished_or_undone(directory, path, monkeypatch, retried):
    fresh = picture(path)
    do_work(path)
    (path / "build.log").write_text("only the shelf has this\n")
    worked = picture(path)
    for moment in itertools.count():
        if not dies_at(monkeypatch, moment, lambda: directory.rollback("ACM-1", "a")):
            break
        if retried:
            directory.rollback("ACM-1", "a")
            assert picture(path) == fresh, moment
        directory.restore("ACM-1", "a")
        assert picture(path) == worked, moment
    assert moment >= 8


def test_a_restore_cut_off_at_any_point_is_finished(directory, path, monkeypatch):
    do_work(path)
    (path / "build.log").write_text("only the shelf has this\n")
    worked = picture(path)
    for moment in itertools.count():
        directory.rollback("ACM-1", "a")
        if not dies_at(monkeypatch, moment, lambda: directory.restore("ACM-1", "a")):
            break
        directory.restore("ACM-1", "a")
        assert picture(path) == worked, moment
    assert moment >= 8


@pytest.mark.parametrize("name", ["", ".", "..", "../my repo", "a/b", "--force", ".baton", "a.lock", "a\n", "a" * 101])
def test_unsafe_names_are_refused(directory, name):
    with pytest.raises(RefusedError, match="not a usable name"):
        directory.delete(name)
    with pytest.raises(RefusedError, match="not a usable name"):
        directory.rollback("ACM-1", name)


@pytest.mark.parametrize("disguise", ["link", "borrowed .git", "repository", "plain directory"])
def test_only_a_worktree_inside_the_directory_is_touched(directory, repo, path, tmp_path, disguise):
    outside, inside = tmp_path / "outside", directory.root / "inside"
    git(repo, "worktree", "add", "-q", outside)
    do_work(outside)
    before = picture(outside)
    if disguise == "link":
        inside.symlink_to(outside)
    elif disguise == "repository":
        make_repository(inside)
    else:
        inside.mkdir()
    if disguise == "borrowed .git":
        shutil.copy(outside / ".git", inside)
    with pytest.raises(RefusedError, match="left alone"):
        directory.rollback("inside", "a")
    with pytest.raises(RefusedError, match="left alone"):
        directory.delete("inside")
    assert inside.exists()
    assert picture(outside) == before


def test_records_are_never_written_through_a_link(directory, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    directory.root.mkdir()
    (directory.root / ".baton").symlink_to(outside)
    with pytest.raises(RefusedError, match="symbolic link"):
        directory.delete("ACM-1")
    assert list(outside.iterdir()) == []


def test_links_and_hooks_in_a_worktree_lead_nowhere(directory, repo, path, tmp_path):
    (outside := tmp_path / "outside").mkdir(0o755)
    (outside / "keep").touch()
    (path / "way-out").symlink_to(outside)
    hook = repo / ".git/hooks/post-checkout"
    hook.write_text(f"#!/bin/sh\ntouch '{outside}/ran'\n")
    hook.chmod(0o755)
    mode = outside.stat().st_mode
    directory.rollback("ACM-1", "a")
    directory.restore("ACM-1", "a")
    directory.delete("ACM-1")
    assert ([entry.name for entry in outside.iterdir()], outside.stat().st_mode) == (["keep"], mode)


def test_a_wrong_repository_is_named(directory, path, tmp_path):
    with pytest.raises(RefusedError, match="not a git repository"):
        directory.ensure("ACM-2", tmp_path / "missing")
    with pytest.raises(RefusedError, match="another repository"):
        directory.ensure("ACM-1", make_repository(tmp_path / "other"))
