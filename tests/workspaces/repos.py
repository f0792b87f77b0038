"""Real repositories and worktrees for tests, and an exact picture of one."""

import os
import subprocess
from pathlib import Path


def git(directory, *arguments, check=True):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "--no-optional-locks", "-C", directory, *identity, *arguments]
    return os.fsdecode(subprocess.run(command, capture_output=True, check=check).stdout).strip()


def commit(directory, name, text):
    (directory / name).write_text(text)
    git(directory, "add", "--", name)
    git(directory, "commit", "-qm", f"Write {name}")


def make_repository(path):
    path.mkdir()
    git(path, "init", "-qb", "main")
    for name, text in {".gitignore": "*.log\n", "edited": "one\n", "removed": "two\n"}.items():
        (path / name).write_text(text)
    git(path, "add", ".")
    git(path, "commit", "-qm", "Start")
    return path


def do_work(path):
    """Leave one of each kind of work that git can hold."""
    commit(path, "committed", "committed\n")
    (path / "edited").write_text("staged\n")
    git(path, "add", "edited")
    (path / "edited").write_text("unstaged\n")
    (path / "removed").unlink()
    (path / "new dir").mkdir()
    (path / "new dir" / "--untracked\n é").write_bytes(b"\x00\xff\r\n")
    (path / "script").write_text("#!/bin/sh\n")
    (path / "script").chmod(0o755)
    (path / "link").symlink_to("edited")


def do_awkward_work(path):
    """Leave what a commit cannot hold."""
    (path / "build.log").write_text("ignored\n")
    (path / "private").write_text("secret\n")
    (path / "private").chmod(0o600)
    (path / "empty").mkdir()
    make_repository(path / "nested")
    git(path, "init", "-q", "unborn")
    (path / "cache").mkdir()
    (path / "cache" / "module").write_text("read-only\n")
    (path / "cache").chmod(0o555)


def picture(path):
    """Every file with its mode and content, and what git says of the branch, the commit and the index."""
    files = {}
    for parent, directories, names in os.walk(path):
        for entry in (Path(parent, name) for name in directories + names):
            content = entry.readlink() if entry.is_symlink() else entry.read_bytes() if entry.is_file() else None
            files[str(entry.relative_to(path))] = (entry.lstat().st_mode, content)
    del files[".git"]
    return files, git(path, "status", "--porcelain=v2", "--branch")
