"""A worktree's submodules. Their repositories lie inside its own git directory, and go when it goes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from tracker.workspaces.errors import WorkspaceError
from tracker.workspaces.git import FETCH, Git, Watch, taking_turns
from tracker.workspaces.stashes import stash_of


def fill(checkout: Path, repository: Path, watch: Watch = lambda: None) -> None:
    """Check each out at its recorded commit: from the main checkout's copy, or else from its own remote."""
    if (checkout / ".gitmodules").exists():
        with taking_turns(repository, "submodules", watch):  # `init` writes the shared configuration
            _fill(Git(checkout, watch=watch), repository)


def _fill(git: Git, store: Path) -> None:
    for name, path in _submodules(git):
        git("submodule", "--quiet", "init", "--", path)
        inner, copy = replace(git, directory=git.directory / path), store / "modules" / name
        if copy.is_dir() and not _is_filled(inner):
            local = replace(git, settings=("protocol.file.allow=always", f"submodule.{name}.url={copy}"))
            local.ask("submodule", "--quiet", "update", "--no-fetch", "--no-recommend-shallow", "--", path)
            if _is_filled(inner):
                inner("config", "remote.origin.url", git("config", "--get", f"submodule.{name}.url"))
        git("submodule", "--quiet", "update", "--", path)
        if _is_filled(inner):
            _fill(inner, copy)


def save(git: Git, repository: Path, prefix: str, store: Path | None = None) -> None:
    """Copy each one's work and branches to refs under `prefix`, in the main checkout's copy or in `repository`."""
    for name, path in _submodules(git):
        inner, copy = Git(git.directory / path), (store or repository) / "modules" / name
        if not (_is_filled(inner) and (head := inner.commit_of("HEAD"))):
            continue
        own = Path(inner("rev-parse", "--absolute-git-dir"))
        refs = f"{prefix}/{quote(path, safe='').replace('.', '%2E').replace('~', '%7E')}"
        work = stash_of(inner, own, head)
        keeper = Git(copy if copy.is_dir() else repository, settings=("protocol.file.allow=always",))
        keeper = keeper.using(GIT_DIR=keeper.directory, GIT_WORK_TREE=keeper.directory)  # its own may have gone
        wanted = [f"+{work}:{refs}/work", f"+refs/heads/*:{refs}/heads/*", f"+refs/stash*:{refs}/stash*"]
        keeper(*FETCH, own, *wanted)
        if keeper.commit_of(f"{refs}/work") != work:  # git takes nothing from a shallow clone, and only warns
            raise WorkspaceError(f"The work in the submodule {path} could not be saved, so it was left alone.")
        save(inner, repository, f"{refs}/submodules", copy)


def strays(git: Git) -> list[str]:
    """Repositories that the index links to, but that are no submodules: no other checkout can have their files."""
    return sorted(
        path for path in _links(git) - {path for _, path in _submodules(git)} if _is_filled(Git(git.directory / path))
    )


def unpushed(git: Git, since: str) -> list[str]:
    """The submodules that have moved since that commit, to one that their remotes are not known to have."""
    moved = [
        path for _, path in _submodules(git) if git.ask("diff-index", "--cached", "--quiet", since, "--", path) is None
    ]
    filled = {path: inner for path in moved if _is_filled(inner := Git(git.directory / path))}
    return [path for path, inner in filled.items() if inner("rev-list", "-1", "HEAD", "--not", "--remotes", "--tags")]


def _links(git: Git) -> set[str]:
    return {row.partition("\t")[2] for row in git.listed("ls-files", "--stage") if row.startswith("160000 ")}


def _submodules(git: Git) -> Iterator[tuple[str, str]]:
    """The name and the path of each that is in the index."""
    if not (git.directory / ".gitmodules").is_file():
        return
    declared = git.ask("config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$") or ""
    links = _links(git)
    for key, _, path in (entry.partition("\n") for entry in declared.split("\0")):
        name = key.removeprefix("submodule.").removesuffix(".path")
        if path in links and not name.startswith("/") and ".." not in Path(name).parts:
            yield name, path


def _is_filled(git: Git) -> bool:
    return (git.directory / ".git").exists() and not git.directory.is_symlink()
