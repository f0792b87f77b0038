"""Reading `baton.toml`. Each mistake is named by its line and its key."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tracker.client.errors import ClientError
from tracker.client.text import decode
from tracker.client.verbs import duty_at
from tracker.duties.prompts import Prompt
from tracker.duties.settings import SettingError, Settings
from tracker.presets import PRESETS
from tracker.team.lines import Key, line_of
from tracker.team.tables import StageTable, Table, TeamTable

NAME = "baton.toml"
MAX_BYTES = 100_000
MISTAKES_SHOWN = 10
_WORDS = {
    "missing": "It is missing.",
    "list_type": 'Write a list, as in ["make", "test"].',
    "model_type": "Write a table.",
    "dict_type": "Write a table.",
}


@dataclass(frozen=True)
class Source:
    path: Path
    text: str

    def place(self, key: Key) -> str:
        dotted = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        return f"{self.path.name}, line {line_of(self.text, key)}, {dotted}"

    def mistake(self, key: Key, message: str) -> ClientError:
        return ClientError(f"{self.place(key)}: {message}")


@dataclass(frozen=True)
class TeamFile(Source):
    team: TeamTable

    @property
    def root(self) -> Path:
        return self.path.parent

    def settings(self, name: str) -> Settings:
        return self.team.agents[name].settings(self.root, self.team.repository)

    def agent_called(self, name: str) -> str | None:
        return next((each for each in self.team.agents if each.casefold() == name.casefold()), None)

    def require_agent(self, name: str) -> str:
        if not (found := self.agent_called(name)):
            raise ClientError(f"{NAME} has no agent {name!r}. It has: {', '.join(self.team.agents) or 'none'}.")
        return found

    def stages(self) -> Iterator[tuple[Key, StageTable]]:
        for index, stage in enumerate(self.team.policy.stages if self.team.policy else ()):
            yield ("policy", "stages", index), stage
        for number, rule in enumerate(self.team.rules):
            for index, stage in enumerate(rule.stages):
                yield ("rules", number, "stages", index), stage

    @contextmanager
    def blaming(self, agent: str) -> Iterator[None]:
        try:
            yield
        except SettingError as error:
            raise self.mistake(("agents", agent, error.key), error.message) from None


def find() -> Path | None:
    """Here, or further up in this repository."""
    for directory in (Path.cwd(), *Path.cwd().parents):
        if (directory / NAME).exists():
            return directory / NAME
        if (directory / ".git").exists():
            break
    return None


def read(path: Path | None = None) -> TeamFile:
    if not (path := path or find()):
        raise ClientError(f"There is no {NAME} here. `baton init` writes one.")
    source = Source(path.absolute(), _text(path))
    try:
        file = TeamFile(source.path, source.text, TeamTable.model_validate(tomllib.loads(source.text)))
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(source, str(error)) from None
    except RecursionError:
        raise ClientError(f"{path.name} is nested too deeply.") from None
    except ValidationError as error:
        # An unknown key first, since it is often why another is missing.
        problems = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")[:MISTAKES_SHOWN]
        raise ClientError("\n".join(f"{source.place(each['loc'])}: {_explain(each)}" for each in problems)) from None
    for name in file.team.agents:
        _check_agent(file, name)
    for key, stage in file.stages():
        _check_stage(file, key, stage)
    return file


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ClientError(
                f"{path.name} is larger than {MAX_BYTES:,} bytes. Put long instructions in a prompt file."
            )
        return decode(data)
    except OSError as error:
        raise ClientError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise ClientError(f"{path.name}, line {line}: It is not UTF-8. Save the file as UTF-8.") from None


def _not_toml(source: Source, complaint: str) -> ClientError:
    lines = source.text.rstrip("\n").split("\n")
    what, _, where = complaint.rpartition(" (at ")
    number = min(int(found[1]), len(lines)) if (found := re.match(r"line (\d+)", where)) else len(lines)
    line = lines[number - 1]
    odd = re.search("[\u2018\u2019\u201c\u201d]|[^\\S \t]|[\u200b\ufeff]", line)
    hint = f" The line has the character U+{ord(odd[0]):04X}, and TOML wants plain quotes and spaces." if odd else ""
    return ClientError(f"{source.path.name}, line {number}: This is not TOML. {what}.{hint}\n  {line.strip()[:200]}")


def _explain(problem: ErrorDetails) -> str:
    if problem["type"] == "extra_forbidden":
        known = [name for table in Table.__subclasses__() for name in table.model_fields]
        key = str(problem["loc"][-1])
        close = get_close_matches(key.lower(), known, 1)
        return (
            "This key belongs in another table."
            if key in known
            else "There is no such key." + "".join(f" Did you mean {each}?" for each in close)
        )
    if problem["type"] == "value_error":
        return problem["msg"].removeprefix("Value error, ")
    return _WORDS.get(problem["type"]) or f"{problem['msg']}, not {problem['input']!r:.100}."


def _check_agent(file: TeamFile, name: str) -> None:
    agent, key = file.team.agents[name], ("agents", name)
    if not re.fullmatch(r"\w([\w. -]{0,58}\w)?", name) or name.casefold() == "me":
        raise file.mistake(key, "Name an agent with up to 60 letters, digits, - and _, and not `me`.")
    if file.agent_called(name) != name:
        raise file.mistake(key, f"There is an agent {file.agent_called(name)} already, and case does not count.")
    if agent.preset and agent.command:
        raise file.mistake((*key, "command"), "Give a preset or a command, not both. A preset's flags go in args.")
    if agent.args and not (agent.preset or agent.command):
        raise file.mistake((*key, "args"), "There is no preset or command to take them.")
    with file.blaming(name):
        Prompt(file.settings(name))
    if "dailyBudgetUsd" in agent.budget and agent.preset and not PRESETS[agent.preset].reports_cost:
        advice = f'{agent.preset} reports no cost, so this would never be reached. Give tokens, as in "2M tokens".'
        raise file.mistake((*key, "budget"), advice)


def _check_stage(file: TeamFile, key: Key, stage: StageTable) -> None:
    """An agent claims nothing but its duty, so any other stage would wait for it in vain."""
    for index, listed in enumerate(stage.by):
        name = file.agent_called(listed.removeprefix("agent:"))
        if name and (does := file.team.agents[name].does) != duty_at(stage.type):
            advice = f'{name} has does = "{does}", and this stage needs does = "{duty_at(stage.type)}".'
            raise file.mistake((*key, "by", index), advice)
