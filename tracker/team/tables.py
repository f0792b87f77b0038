"""The tables and keys of `baton.toml`. docs/team.md describes them."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from tracker.client.durations import seconds_in
from tracker.client.http import Json
from tracker.client.verbs import Duty
from tracker.duties.settings import Forge, Settings

_TOKENS = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?([km]?) ?tokens")
_DOLLARS = re.compile(r"\$? ?([0-9]{1,15}(?:\.[0-9]{1,9})?)")


def _seconds(given: Any) -> float:
    return seconds_in(str(given))


def _seconds_or_zero(given: Any) -> float:
    return 0 if str(given) in ("0", "0s") else _seconds(given)


def _budget(given: Any) -> Json:
    """As the API takes it."""
    written = f"{given:f}" if isinstance(given, float) else str(given).strip().lower()
    if (tokens := _TOKENS.fullmatch(written)) and float(tokens[1]):
        return {"dailyBudgetTokens": round(float(tokens[1]) * {"": 1, "k": 1_000, "m": 1_000_000}[tokens[2]])}
    if (dollars := _DOLLARS.fullmatch(written)) and float(dollars[1]):
        return {"dailyBudgetUsd": float(dollars[1])}
    raise ValueError('Write US dollars a day, such as 20, or tokens a day, such as "2M tokens".')


def _passable(text: str) -> str:
    if "\0" in text:
        raise ValueError("It holds a NUL character.")
    return text


def _git_name(text: str) -> str:
    if not re.fullmatch(r"[^-\x00-\x20\x7f~^:?*\[\\][^\x00-\x20\x7f~^:?*\[\\]*", text):
        raise ValueError(f"{text!r} is not a name that git allows.")
    return text


Word = Annotated[str, AfterValidator(_passable)]
GitName = Annotated[str, AfterValidator(_git_name)]
Seconds = Annotated[float, BeforeValidator(_seconds)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class RepositoryTable(Table):
    base: GitName | None = None
    remote: GitName | None = None
    name: str | None = None
    source: str | None = None


class AgentTable(Table):
    does: Duty
    preset: str | None = None
    command: list[Word] | None = Field(None, min_length=1)
    args: list[Word] = []
    model: Word | None = None
    instructions: str = ""
    prompt: Word | None = None
    wrapper: list[Word] = []
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Word] = {}
    skip_permissions: bool = False
    concurrency: int = Field(1, ge=1, le=256)
    timeout: Seconds | None = None
    silence: Seconds | None = None
    attempts: int = Field(3, ge=1, le=20)
    backoff: Annotated[float, BeforeValidator(_seconds_or_zero), Field(le=86_400)] = 10
    budget: Annotated[Json, BeforeValidator(_budget)] = {}

    def settings(self, root: Path, repository: RepositoryTable) -> Settings:
        return Settings(
            does=self.does,
            command=(*(self.command or ()), *self.args),
            preset=self.preset,
            model=self.model,
            instructions=self.instructions,
            template=root / self.prompt if self.prompt else None,
            wrapper=tuple(self.wrapper),
            skip_permissions=self.skip_permissions,
            variables=self.env,
            forge=Forge(repository.name, repository.source),
        )


class StageTable(Table):
    type: Literal["review", "approval", "check", "merge"]
    by: list[str] = []
    approvals: int | None = None
    stand_ins: bool | None = None
    deadline: Seconds | None = None
    checks: list[str] | None = None
    auto: bool | None = None
    method: str | None = None


class PolicyTable(Table):
    stages: list[StageTable]
    rounds: int | None = None


class RuleTable(Table):
    name: str | None = None
    labels: list[str] = []
    paths: list[str] = []
    stages: list[StageTable]


class TeamTable(Table):
    repository: RepositoryTable = RepositoryTable()
    agents: dict[str, AgentTable] = {}
    policy: PolicyTable | None = None
    rules: list[RuleTable] = []
