"""Running git, without letting the caller's environment or the repository's hooks steer it."""

import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tracker.workspaces.errors import RefusedError, WorkspaceError

PATIENCE_SECONDS = 600
# What `git rev-parse --local-env-vars` lists, less the settings. Each would point a command at another repository.
LOCATING_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
# How the user reaches a remote. No other GIT_ variable is passed on.
_ACCESS = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_ALLOW_PROTOCOL", "GIT_CONFIG_")
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_LITERAL_PATHSPECS": "1"}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "commit.gpgSign=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",
    "user.name=Baton",
    "user.email=baton@localhost",
)
# It changes only the refs that it is given.
FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")

# Called while git waits for a remote. It raises to give up.
Watch = Callable[[], None]


@dataclass(frozen=True)
class Git:
    """Git in one directory. Its processes inherit `lock`, so one that outlives a killed hook still holds it."""

    directory: Path
    lock: int | None = None
    variables: dict[str, Path] = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    watch: Watch | None = None

    def using(self, **variables: Path) -> "Git":
        return replace(self, variables=self.variables | variables)

    def __call__(self, *arguments: str | Path, stdin: str = "") -> str:
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name.startswith(_ACCESS)
        }
        settings = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        try:
            process = subprocess.Popen(
                ["git", "-C", self.directory, *settings, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=inherited | _VARIABLES | {name: str(value) for name, value in self.variables.items()},
                pass_fds=() if self.lock is None else (self.lock,),
                start_new_session=True,  # so that Ctrl-C does not cut a change short, and ssh asks no questions
            )
        except FileNotFoundError:
            raise RefusedError("Workspaces need git, which is not on PATH.") from None
        with process:
            output, errors = _watched(process, self.watch) if self.watch else process.communicate(os.fsencode(stdin))
        if process.returncode:
            complaint = " ".join(errors.decode(errors="replace").split())
            raise WorkspaceError(f"git {arguments[0]} failed: {complaint}")
        return os.fsdecode(output).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """The answer to a question that git answers "no" by failing."""
        try:
            return self(*arguments)
        except RefusedError:
            raise
        except WorkspaceError:
            return None

    def listed(self, command: str, *arguments: str) -> list[str]:
        return [each for each in self(command, "-z", *arguments).split("\0") if each]

    def commit(self, message: str, *options: str) -> None:
        """The message may hold an issue's text, so it is no argument. It is UTF-8 in any locale."""
        self("commit", "--quiet", "--cleanup=whitespace", "--file=-", *options, stdin=os.fsdecode(message.encode()))

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", earlier, later) is not None

    def current_branch(self) -> str | None:
        return (ref := self.ask("symbolic-ref", "--quiet", "HEAD")) and ref.removeprefix("refs/heads/")

    def conflicts(self) -> list[str]:
        return self.listed("diff", "--name-only", "--diff-filter=U")


def _watched(process: subprocess.Popen[bytes], watch: Watch) -> tuple[bytes, bytes]:
    give_up = time.monotonic() + PATIENCE_SECONDS
    try:
        while time.monotonic() < give_up:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.2)
            watch()
        raise WorkspaceError(f"git did not finish within {PATIENCE_SECONDS} s.")
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        raise


def find_repository(repo: Path) -> Path:
    """The git directory that all worktrees of `repo` share."""
    git = Git(repo)
    if git.commit_of("HEAD") is None:
        raise RefusedError(f"{repo} is not a git repository with at least one commit.")
    return Path(git("rev-parse", "--path-format=absolute", "--git-common-dir")).resolve()


def try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def taking_turns(repository: Path, purpose: str, watch: Watch | None = None) -> Iterator[int]:
    """Git fails, and does not wait, when two of its processes change one ref or the list of worktrees."""
    descriptor = os.open(repository / f"baton-{purpose}", os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        while watch and not try_to_lock(descriptor):
            watch()
            time.sleep(0.01)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if a daemon has inherited it
        os.close(descriptor)
