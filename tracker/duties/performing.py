"""Setting a worker up for a duty. Whatever is missing is found now, and not at an issue's cost."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tracker.client.errors import ClientError
from tracker.client.verbs import Duty
from tracker.duties.job import Job, abilities
from tracker.duties.merge import merge
from tracker.duties.prompts import Prompt
from tracker.duties.review import check, review
from tracker.duties.settings import SettingError, Settings
from tracker.duties.work import work
from tracker.presets import PRESETS
from tracker.runner.attempt import Attempt
from tracker.runner.supervision import Ending
from tracker.runner.worktrees import Worktrees
from tracker.workspaces.directory import WorkspaceDirectory, default_root
from tracker.workspaces.errors import WorkspaceError
from tracker.workspaces.git import Git, find_repository

_DUTIES: dict[Duty, Callable[[Job], Ending]] = {"work": work, "review": review, "check": check, "merge": merge}


def performer(settings: Settings, worktrees: Worktrees) -> Callable[[Attempt], Ending]:
    settings, prompt = settings.located(worktrees.repository), Prompt(settings)
    names: dict[str, str] = {}
    return lambda attempt: _DUTIES[settings.does](Job(attempt, settings, worktrees, prompt, names))


def worktrees_for(
    path: Path, root: Path | None = None, base: str | None = None, remote: str | None = None
) -> Worktrees:
    """`path` may lie anywhere in the repository. The base is by default the branch that is checked out there."""
    git = Git(path)
    try:
        find_repository(path)
    except WorkspaceError as error:
        raise ClientError(str(error)) from error
    top = Path(git.ask("rev-parse", "--show-toplevel") or path)
    if not (base := base or git.current_branch()):
        raise SettingError("base", "No branch is checked out. Check out the one that work is to be merged into.")
    if remote and remote not in git("remote").splitlines():
        raise SettingError("remote", f"The repository has no remote {remote}.")
    worktrees = Worktrees(top, WorkspaceDirectory(root or default_root(top)), base, remote)
    try:
        worktrees.source.tip()
    except WorkspaceError as error:
        raise SettingError("remote" if remote else "base", str(error)) from error
    return worktrees


def cautions(team: Sequence[Settings]) -> Iterator[str]:
    yield "The runner is no sandbox: a command can read and do whatever you can, unless its wrapper confines it."
    if any(each.preset and PRESETS[each.preset].has_tools and not abilities(each)["has_tools"] for each in team):
        yield "The presets get none of Baton's tools, such as asking you a question, without: pip install mcp"
