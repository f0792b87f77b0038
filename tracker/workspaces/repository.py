"""The user's repository as a runner sees it: its base branch as it is now, and the revisions in it."""

import logging
import os
import re
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tracker.workspaces.errors import RefusedError, RemoteError, WorkspaceError
from tracker.workspaces.git import FETCH, Git, Watch, find_repository, taking_turns

log = logging.getLogger(__name__)

# Even if JSON has to escape each one, that fits in a request.
DIFF_BYTES = 1_000_000
_COMMIT_ID = re.compile("[0-9a-fA-F]{7,64}")


@dataclass(frozen=True)
class Change:
    base: str
    paths: list[str]
    diff: str
    is_cut: bool


@dataclass(frozen=True)
class Repository:
    path: Path
    # With none, work starts from what `path` has checked out.
    base: str | None = None
    # If one is named, the base is its branch and not the local one.
    remote: str | None = None
    watch: Watch = lambda: None

    @cached_property
    def directory(self) -> Path:
        return find_repository(self.path)

    @property
    def git(self) -> Git:
        return Git(self.path)

    def watched(self, watch: Watch) -> "Repository":
        same = replace(self, watch=watch)
        vars(same)["directory"] = self.directory
        return same

    def tip(self) -> str:
        """The base's commit, fetched if there is a remote."""
        if not self.base:
            return self._head_or_upstream()
        ref = self._fetch_branch(self.remote, self.base) if self.remote else f"refs/heads/{self.base}"
        if not (commit := self.git.commit_of(ref)):
            raise RefusedError(f"The repository has no branch {self.base}.")
        return commit

    def _head_or_upstream(self) -> str:
        """Local commits count only if they come on top of what has been merged upstream."""
        head, branch = self.git("rev-parse", "HEAD"), self.git.current_branch()
        if not branch or not (remotes := self.git("remote").splitlines()):
            return head
        remote = self.git.ask("config", f"branch.{branch}.remote") or "origin"
        theirs = (self.git.ask("config", f"branch.{branch}.merge") or branch).removeprefix("refs/heads/")
        if remote not in remotes:
            return head
        try:
            self._fetch_branch(remote, theirs)
        except RemoteError as error:
            log.warning("%s The work may start from old code.", error)
        upstream = self.git.commit_of(f"refs/remotes/{remote}/{theirs}")
        return upstream if upstream and not self.git.is_ancestor(upstream, head) else head

    def _fetch_branch(self, remote: str, branch: str) -> str:
        ref = f"refs/remotes/{remote}/{branch}"
        self.fetch(remote, f"+refs/heads/{branch}:{ref}")
        return ref

    def fetch(self, remote: str, *refspecs: str) -> None:
        with taking_turns(self.directory, "fetch", self.watch):
            self.ask_remote(*FETCH, "--", remote, *refspecs)

    def ask_remote(self, *arguments: str) -> str:
        try:
            return Git(self.path, watch=self.watch)(*arguments)
        except WorkspaceError as error:
            raise RemoteError(str(error)) from error

    def push(self, commit: str, branch: str, instead_of: str) -> None:
        """Only if the remote's branch is still at `instead_of`, which is empty for a new one."""
        assert self.remote
        if (self.directory / "lfs/objects").is_dir():  # its own hook is off, with all the others
            self.ask_remote("lfs", "push", self.remote, commit)
        options = (
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=no",
            f"--force-with-lease=refs/heads/{branch}:{instead_of}",
        )
        self.ask_remote("push", *options, "--", self.remote, f"{commit}:refs/heads/{branch}")

    def commit_for(self, revision: str) -> str:
        """A revision is a commit's id or a tag. Any other name could mean another commit here than for its author."""
        is_id, tag = bool(_COMMIT_ID.fullmatch(revision)), f"refs/tags/{revision}"

        def found() -> str | None:
            commit = self.git.commit_of(revision if is_id else tag)
            return commit if commit and (not is_id or commit.startswith(revision.lower())) else None

        if not is_id and self.git.ask("check-ref-format", tag) is None:
            raise RefusedError(f"The revision {revision!r} is neither a commit's id nor a tag, so nothing was started.")
        if commit := found():
            return commit
        complaint = ""
        for remote in [self.remote] if self.remote else self.git("remote").splitlines():
            # A remote may not give a commit by its id, and never does by a part of it.
            for refspec in [revision, f"+refs/heads/*:refs/remotes/{remote}/*"] if is_id else [f"{tag}:{tag}"]:
                try:
                    self.fetch(remote, refspec)
                except RemoteError as error:
                    complaint = f" {error}"
                if commit := found():
                    return commit
        raise RefusedError(
            f"The revision {revision} is no commit or tag here, and could not be fetched, so nothing was started."
            f" Has it been pushed?{complaint}"
        )

    def change(self, tip: str, commit: str) -> Change:
        """What merging the commit into the base would bring."""
        if not (base := self.git.ask("merge-base", tip, commit)):
            raise RefusedError(f"{commit} has no history in common with the base. Is this a shallow clone?")
        paths = self.git.listed("diff-tree", "-r", "--name-only", "--ignore-submodules=none", base, commit)
        return Change(base, [_text(os.fsencode(path)) for path in paths], *self.diff(base, commit))

    def dropped(self, base: str, commit: str, tip: str) -> str:
        """The commits that the base has lost since it was at `base`, and that `commit` would bring back."""
        if not (shared := _COMMIT_ID.fullmatch(base) and self.git.ask("merge-base", base, commit)):
            return ""
        return self.git("rev-list", "--oneline", "--max-count=20", shared, "--not", tip)

    def diff(self, old: str, new: str) -> tuple[str, bool]:
        """And whether it is cut."""
        with tempfile.NamedTemporaryFile() as file:
            self.git("diff-tree", "-p", "--find-renames", "--ignore-submodules=none", f"--output={file.name}", old, new)
            start = file.read(DIFF_BYTES)
            is_cut = bool(file.read(1))
        return _text(start[: start.rfind(b"\n") + 1] if is_cut else start), is_cut


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")
