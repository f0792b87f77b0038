"""What an agent does, and with which command."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from tracker.client.errors import ClientError
from tracker.client.verbs import Duty
from tracker.presets import PRESETS


class SettingError(ClientError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True)
class Forge:
    """Where pull requests are opened."""

    # Such as acme/shop. With none, it is read from the remote's address.
    repository: str | None = None
    source: str | None = None


@dataclass(frozen=True)
class Settings:
    does: Duty
    # With a preset, that is its program and more flags for it.
    command: tuple[str, ...] = ()
    preset: str | None = None
    model: str | None = None
    instructions: str = ""
    template: Path | None = None
    wrapper: tuple[str, ...] = ()
    skip_permissions: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    forge: Forge = Forge()

    def __post_init__(self) -> None:
        if self.preset and self.preset not in PRESETS:
            raise SettingError("preset", f"There is no preset {self.preset!r}. Choose from: {', '.join(PRESETS)}.")
        if self.preset and self.does in ("check", "merge"):
            raise SettingError("preset", f"A {self.does} goes by an exit status, so it takes a command and no preset.")
        if not (self.command or self.preset or self.does == "merge"):
            raise SettingError("does", "It needs a preset or a command.")
        for key in "model", "skip_permissions":
            if getattr(self, key) and not self.preset:
                raise SettingError(key, f"Only a preset takes {key}. A command takes flags of its own.")

    def located(self, root: Path) -> Self:
        """Finds the programs first, so that a typing error costs no issue an attempt.

        A relative path leads from `root`, where no author can change it. But tests are the checkout's own.
        """
        command = (PRESETS[self.preset].program, *self.command) if self.preset else self.command
        key = "preset" if self.preset else "command"
        if command and os.sep in command[0]:
            command = command if self.does in ("check", "merge") else self._found(key, command, root)
        elif command and not self.wrapper:  # whose PATH may be another
            command = self._found(key, command, root)
        return replace(self, command=command, wrapper=self.wrapper and self._found("wrapper", self.wrapper, root))

    def _found(self, key: str, words: tuple[str, ...], root: Path) -> tuple[str, ...]:
        name = words[0]
        if not (program := shutil.which(root / name if os.sep in name else name, path=self.variables.get("PATH"))):
            why = "it is not an executable file" if os.sep in name else "there is no such command on PATH"
            raise SettingError(key, f"Cannot run {name}: {why}.")
        return str(Path(program).absolute()), *words[1:]
