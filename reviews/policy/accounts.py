"""What an author, a runner or a forge says that a revision changes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Account:
    revision: str
    paths: list[str]
    base: str = ""
    diff: str = ""
    is_cut: bool = False
    lacks_paths: bool = False
    target: str = ""
