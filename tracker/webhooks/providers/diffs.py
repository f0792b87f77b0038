"""A change, from a forge that lists it file by file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from reviews import limits
from reviews.forges.events import PullRequestState
from reviews.policy.accounts import Account


@dataclass(frozen=True)
class ListedFile:
    # Each is blank where the file does not exist.
    old: str
    new: str
    hunks: str = ""
    is_withheld: bool = False  # too large for the forge to show


def account_of(
    pull: PullRequestState, files: Sequence[ListedFile], *, is_whole: bool, diff: str | None = None
) -> Account:
    paths = list(dict.fromkeys(path for file in files for path in (file.new, file.old) if path))
    is_whole = is_whole and len(paths) <= limits.PATHS
    return Account(
        pull.head,
        paths[: limits.PATHS],
        base=pull.base,
        target=pull.target,
        diff="".join(map(_as_diff, files)) if diff is None else diff,
        is_cut=not is_whole or any(file.is_withheld for file in files),
        lacks_paths=not is_whole,
    )


def _as_diff(file: ListedFile) -> str:
    old, new = _quoted(f"a/{file.old or file.new}"), _quoted(f"b/{file.new or file.old}")
    lines = [f"diff --git {old} {new}"]
    if not (file.old and file.new):
        lines.append(f"{'deleted' if file.old else 'new'} file mode 100644")
    if file.hunks:
        lines += [f"--- {old if file.old else '/dev/null'}", f"+++ {new if file.new else '/dev/null'}"]
        lines.append(file.hunks.removesuffix("\n"))
    return "\n".join([*lines, ""])


def _quoted(path: str) -> str:
    """So that a name cannot pass for further lines of the diff."""
    return path if path.isprintable() and '"' not in path else json.dumps(path, ensure_ascii=False)
