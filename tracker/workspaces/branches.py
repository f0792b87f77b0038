"""An author's branch: bringing it up to date, committing what a command has left, and publishing it."""

import os
from dataclasses import dataclass

from tracker.workspaces import submodules
from tracker.workspaces.errors import RefusedError, RemoteError, WorkspaceError
from tracker.workspaces.repository import Repository
from tracker.workspaces.worktree import Worktree, branch_candidates, branch_for, find_git_directory

_REBASES = ("rebase-merge", "rebase-apply")


@dataclass(frozen=True)
class Branch:
    worktree: Worktree
    repository: Repository

    def take_in(self, commit: str, what: str, author: str) -> None:
        """Merge it. A conflict stays in the files, for the command to resolve."""
        git = self.worktree.git
        if git.is_ancestor(commit, "HEAD") or self._is_amid("MERGE_HEAD"):
            return
        try:
            self.commit("Keep unfinished work", author)
        except RefusedError:  # the command has to mend that first
            return
        git("update-ref", self._incoming, commit)
        try:
            git("merge", "--quiet", "--ff", "--no-edit", "--no-log", "--message", f"Merge {what}", self._incoming)
        except WorkspaceError:
            if not git.conflicts():
                raise
        submodules.fill(self.worktree.path, self.repository.directory, self.repository.watch)

    @property
    def _incoming(self) -> str:
        """Git writes this name into its conflict markers, where it tells them from any that belong in a file."""
        return self.worktree.ref("incoming")

    def conflicts(self) -> list[str]:
        return sorted({*self.worktree.git.conflicts(), *self.unresolved()})

    def unresolved(self) -> list[str]:
        git = self.worktree.git
        if not git.commit_of(self._incoming):
            return []
        found = git.ask("grep", "-z", "--files-with-matches", "--no-color", "-F", "-e", f">>> {self._incoming}") or ""
        return sorted(set(filter(None, found.split("\0"))))

    def commit(self, message: str, author: str) -> str:
        """Everything that git does not ignore. Returns the branch's tip."""
        git = self.worktree.git
        if self._is_amid(*_REBASES):
            raise RefusedError("The worktree is in the middle of a rebase. Finish it or abort it.")
        if marked := self.unresolved():
            raise RefusedError(f"Conflict markers are left in {_some(marked)}.")
        if untouched := self._untouched_conflicts():
            raise RefusedError(f"The conflicts in {_some(untouched)} are not settled. Write, remove or `git add` each.")
        if git.current_branch() != self.worktree.branch:  # whatever the command switched to, it gets no commit of ours
            git("update-ref", self.worktree.branch_ref, "HEAD")
            git("symbolic-ref", "HEAD", self.worktree.branch_ref)
        git("add", "--all")
        if strays := submodules.strays(git):
            git("update-index", "--force-remove", "--", *strays)  # or git would never look inside them again
            raise RefusedError(f"Git cannot commit the repository in {_some(strays)}. Remove its .git, or ignore it.")
        if self._is_amid("MERGE_HEAD") or git.ask("diff-index", "--cached", "--quiet", "HEAD") is None:
            git.commit(message, f"--author={os.fsdecode(author.encode())}")
        return git("rev-parse", "HEAD")

    def require_submodules_published(self, base: str) -> None:
        """Or nobody else could check the work out."""
        if not (self.worktree.path / ".gitmodules").exists():
            return
        if not self.worktree.is_clean():
            raise RefusedError("A submodule has changes that are not committed. Commit and push them there.")
        if paths := submodules.unpushed(self.worktree.git, base):
            raise RefusedError(f"The submodule {_some(paths)} is at a commit that has not been pushed. Push it there.")

    def _untouched_conflicts(self) -> list[str]:
        """One in a binary file, or with a deletion, has no markers. Git writes the files before MERGE_HEAD."""
        if not self._is_amid("MERGE_HEAD"):
            return []
        merged_at = (find_git_directory(self.worktree.path) / "MERGE_HEAD").stat().st_ctime_ns
        files = {path: self.worktree.path / path for path in self.worktree.git.conflicts()}
        return [path for path, file in files.items() if os.path.lexists(file) and file.lstat().st_ctime_ns <= merged_at]

    def _is_amid(self, *operations: str) -> bool:
        return any((find_git_directory(self.worktree.path) / each).exists() for each in operations)


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:20])


class Published:
    """The branch on the remote, as it was when the run began."""

    def __init__(self, worktree: Worktree, repository: Repository) -> None:
        assert repository.remote
        self.worktree, self.repository = worktree, repository
        wanted = [f"refs/heads/{each}" for each in branch_candidates(worktree.path.name)]
        rows = map(str.split, repository.ask_remote("ls-remote", "--", repository.remote, *wanted).splitlines())
        self._tips = {ref.removeprefix("refs/heads/"): commit for commit, ref in rows if ref in wanted}
        self.name = branch_for(worktree.path.name, self._tips)

    def news(self) -> str | None:
        """Its tip, fetched, if that is not what this repository last pushed."""
        tip = self._tips.get(self.name)
        if not tip or tip == self.repository.git.commit_of(self.worktree.ref("pushed")):
            return None
        return self.repository.commit_for(tip)

    def push(self, commit: str) -> None:
        """An author may rewrite its own commits, but never drops anyone else's."""
        git, seen = self.repository.git, self._tips.get(self.name, "")
        if (theirs := self.news()) and not git.is_ancestor(theirs, commit):
            raise RefusedError(f"The remote's {self.name} has commits that this work lacks. Merge them.")
        try:
            self.repository.push(commit, self.name, instead_of=seen)
        except RemoteError as error:
            self.repository.tip()  # if that works, the remote is there and has said no
            raise RefusedError(str(error)) from error
        git("update-ref", self.worktree.ref("pushed"), commit)
