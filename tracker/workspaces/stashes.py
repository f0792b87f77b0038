"""Recording everything that a checkout holds in one commit, without changing a file."""

import shutil
import tempfile
from pathlib import Path

from tracker.workspaces.git import Git


def stash_of(git: Git, git_directory: Path, head: str, other_parent: str | None = None) -> str:
    """A commit shaped like a stash: all files, on top of `head` and the index."""

    def commit(what: str, tree: str, *parents: str | None) -> str:
        options = [word for parent in dict.fromkeys(parents) if parent for word in ("-p", parent)]
        return git("commit-tree", "--no-gpg-sign", "-m", f"{what} in {git.directory.name}", *options, tree)

    with tempfile.TemporaryDirectory() as scratch:
        copy = git.using(GIT_INDEX_FILE=Path(scratch, "index"))
        if (index := git_directory / "index").exists():
            shutil.copy2(index, scratch)  # with its time, which git needs to spot a change within a second
        staged = copy.ask("write-tree")  # there is none during a conflict
        copy("add", "--update")
        untracked = copy.listed("ls-files", "--others", "--exclude-standard")
        files = [name for name in untracked if not name.endswith("/")]  # a nested repository ends in /
        copy("update-index", "--add", "--replace", "-z", "--stdin", stdin="".join(f"{name}\0" for name in files))
        everything = copy("write-tree")
    return commit("Work", everything, head, commit("Index", staged or everything, head, other_parent))
