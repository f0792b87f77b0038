"""What the runner asks of a preset."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from tracker.client.http import Json


@dataclass(frozen=True)
class Task:
    """One start of a CLI. It starts in `checkout`, with the prompt on standard input and in `prompt_file`."""

    checkout: Path
    prompt_file: Path
    # Outside the checkout, for the preset's own files. It is removed after the run.
    scratch: Path
    # False for a reviewer.
    writes: bool
    model: str | None = None
    # The command that serves Baton's MCP tools, and the variables that it needs from the CLI's environment.
    tools: tuple[str, ...] = ()
    tool_variables: tuple[str, ...] = ()
    # The JSON Schema of a reviewer's verdict.
    schema: Json | None = None
    # The user has asked for the CLI's own safeguards to be off.
    skip_permissions: bool = False
    # The user's own flags.
    arguments: tuple[str, ...] = ()
    # What the CLI inherits, which says where its own settings are.
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)

    def write(self, name: str, text: str) -> Path:
        """A file of the preset's own."""
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    @property
    def prompt(self) -> str:
        return self.prompt_file.read_bytes().decode(errors="replace")

    def replace_prompt(self, text: str) -> None:
        self.prompt_file.write_text(text, "utf-8")

    def folder(self, variable: str, default: str = "") -> Path:
        """The one that `variable` names, or else `default` in the home."""
        return Path(self.environment.get(variable) or Path(self.environment.get("HOME") or Path.home(), default))


@dataclass(frozen=True)
class Launch:
    # What follows the program's name.
    arguments: list[str]
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Report:
    text: str = ""
    # The answer to `Task.schema`, unchecked.
    verdict: Json | None = None
    # As the API takes it: model, inputTokens, outputTokens and costUsd, each if known.
    usage: Json = field(default_factory=dict)
    # Why it did not finish, whatever its exit status.
    error: str = ""
    # The error is no issue's fault: a rate limit, a lost login, a service that is down.
    is_outage: bool = False


class Preset(ABC):
    """One for each run."""

    program: ClassVar[str]
    has_tools: ClassVar[bool] = True
    has_structured_verdict: ClassVar[bool] = False
    reports_cost: ClassVar[bool] = False

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def launch(self) -> Launch:
        """It may replace the prompt with the form that the CLI needs, so open standard input afterwards."""

    @abstractmethod
    def read(self, line: str) -> str:
        """Take a line of standard output, without its end. Returns what the log shows for it, if anything."""

    @abstractmethod
    def report(self, exit_status: int, errors: str) -> Report:
        """Once it has ended, or been stopped. `errors` is the end of its standard error."""
