"""Making a merge commit, and moving the base to it."""

from dataclasses import replace
from pathlib import Path

from tracker.workspaces.errors import RefusedError, RemoteError, WorkspaceError
from tracker.workspaces.git import FETCH, Git, taking_turns
from tracker.workspaces.repository import Repository
from tracker.workspaces.scratch import Scratch


class ConflictError(WorkspaceError):
    def __init__(self, paths: list[str]) -> None:
        super().__init__("\n".join(paths))


def merge_in(scratch: Scratch, tip: str, commit: str, message: str) -> str:
    """Check the merge of `commit` into `tip` out, and return its id. No branch moves."""
    scratch.worktree.add(tip, "--detach")
    git = replace(scratch.worktree.git, settings=("rerere.enabled=false",))  # nobody has reviewed a recorded resolution
    try:
        git("merge", "--quiet", "--no-ff", "--no-commit", commit)
    except WorkspaceError:
        if paths := git.conflicts():
            raise ConflictError(paths) from None
        raise
    git.commit(message)
    scratch.fill()
    return git("rev-parse", "HEAD")


def move_base(repository: Repository, tip: str, merged: str) -> bool:
    """False if the base has left `tip` meanwhile. `merged` comes after `tip`."""
    assert repository.base
    try:
        if repository.remote:
            repository.push(merged, repository.base, instead_of=tip)
        else:
            _move_local(repository, tip, merged)
    except WorkspaceError as error:
        if (now := repository.tip()) != tip:
            return repository.git.is_ancestor(merged, now)  # only the answer may have been lost
        if isinstance(error, RemoteError):  # the remote is there, and has said no
            raise RefusedError(str(error)) from error
        raise
    return True


def _move_local(repository: Repository, tip: str, merged: str) -> None:
    """Either way it is one git process, which outlives a killed runner and keeps the lock until it has finished."""
    with taking_turns(repository.directory, "base", repository.watch) as lock:
        if repository.tip() != tip:
            raise WorkspaceError("The base has moved.")
        if checkout := _checkout_of(repository):
            try:
                Git(checkout, lock)("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", merged)
            except WorkspaceError as error:
                advice = "Commit or stash what is in the way, and retry."
                raise RefusedError(f"{repository.base} could not move in {checkout}. {advice} {error}") from error
        else:  # unlike `update-ref`, this leaves alone a branch that is being rebased
            local = Git(repository.path, lock, settings=("protocol.file.allow=always",))
            try:
                local(*FETCH, ".", f"{merged}:refs/heads/{repository.base}")
            except WorkspaceError as error:
                raise RefusedError(
                    f"{repository.base} could not move. Is it being rebased or bisected? {error}"
                ) from error


def _checkout_of(repository: Repository) -> Path | None:
    with taking_turns(repository.directory, "worktrees"):
        path = repository.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{repository.base}")
    return Path(path) if path and Git(Path(path)).ask("rev-parse", "--is-inside-work-tree") == "true" else None
