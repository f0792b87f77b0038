"""Running git, without letting the caller's environment or the repository's hooks steer it."""

import os
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from tracker.workspaces.errors import RefusedError, WorkspaceError

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
    "user.name=Baton",
    "user.email=baton@localhost",
)


@dataclass(frozen=True)
class Git:
    """Git in one directory. Its processes inherit `lock`, so one that outlives a killed hook still holds it."""

    directory: Path
    lock: int | None = None
    variables: dict[str, Path] = field(default_factory=dict)

    def using(self, **variables: Path) -> "Git":
        return replace(self, variables=self.variables | variables)

    def __call__(self, *arguments: str | Path, stdin: str = "") -> str:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "-C", self.directory, *settings, *arguments],
                input=os.fsencode(stdin),
                capture_output=True,
                env=inherited | {name: str(value) for name, value in self.variables.items()},
                pass_fds=() if self.lock is None else (self.lock,),
                check=False,
            )
        except FileNotFoundError:
            raise RefusedError("Workspaces need git, which is not on PATH.") from None
        if done.returncode:
            complaint = " ".join(done.stderr.decode(errors="replace").split())
            raise WorkspaceError(f"git {arguments[0]} failed: {complaint}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """The answer to a question that git answers "no" by failing."""
        try:
            return self(*arguments)
        except RefusedError:
            raise
        except WorkspaceError:
            return None

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")


def find_repository(repo: Path) -> Path:
    """The git directory that all worktrees of `repo` share."""
    git = Git(repo)
    if git.commit_of("HEAD") is None:
        raise RefusedError(f"{repo} is not a git repository with at least one commit.")
    return Path(git("rev-parse", "--path-format=absolute", "--git-common-dir")).resolve()
