"""What a command may write to $BATON_RESULT_FILE, and a preset's structured verdict."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tracker.client.errors import ClientError
from tracker.client.http import Json
from tracker.client.text import decode

MAX_BYTES = 1_000_000


def _strict_object(**properties: Json) -> Json:
    """As models' structured output wants it: every key required, and no other."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


VERDICT_SCHEMA = _strict_object(
    outcome={"type": "string", "enum": ["approved", "changes_requested"]},
    comment={"type": "string"},
    findings={
        "type": "array",
        "items": _strict_object(
            path={"type": ["string", "null"]},
            line={"type": ["integer", "null"]},
            body={"type": "string"},
            blocking={"type": "boolean"},
        ),
    },
    resolves={"type": "array", "items": {"type": "string"}},
)


class _Part(BaseModel):
    # A misspelt `findings` must not turn into an approval without them.
    model_config = ConfigDict(extra="forbid")


class Finding(_Part):
    body: str
    path: str | None = None
    line: int | None = None
    side: Literal["new", "old"] | None = None
    blocking: bool | None = None


class Question(_Part):
    body: str
    options: list[str] | None = None


class Usage(BaseModel):
    model: str | None = None
    input_tokens: int | None = Field(None, alias="inputTokens")
    output_tokens: int | None = Field(None, alias="outputTokens")
    cost_usd: float | None = Field(None, alias="costUsd", allow_inf_nan=False)


def _question(given: Any) -> Any:
    return ({"body": given} if given.strip() else None) if isinstance(given, str) else given


class Spending(BaseModel):
    """The part of a result that counts even if the rest is wrong."""

    usage: Usage | None = None


class Result(_Part, Spending):
    model_config = ConfigDict(extra="forbid")

    comment: str | None = None
    question: Annotated[Question | None, BeforeValidator(_question)] = None
    outcome: Literal["approved", "changes_requested"] | None = None
    findings: list[Finding] | None = None
    resolves: list[str] | None = None


def read_file(path: Path) -> str:
    """Its JSON text. No file, or an empty one, is an empty result."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise ClientError("The result file is not a plain file.")
    if not path.exists():
        return "{}"
    if path.stat().st_size > MAX_BYTES:
        raise ClientError(f"The result file is larger than {MAX_BYTES:,} bytes.")
    try:
        return decode(path.read_bytes()).strip() or "{}"
    except UnicodeDecodeError as error:
        raise ClientError(f"The result file is not UTF-8, from byte {error.start}.") from None


def usage_in(text: str) -> Json:
    try:
        usage = Spending.model_validate_json(text).usage
    except ValidationError:
        return {}
    return usage.model_dump(by_alias=True, exclude_none=True) if usage else {}


def parse(text: str, what: str) -> Result:
    def once_each(pairs: list[tuple[str, object]]) -> None:
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1:  # of which a parser would take the last
                raise ClientError(f"{what} cannot be used. It has {name[:100]} twice.")

    try:
        result = Result.model_validate_json(text)
    except ValidationError as error:
        problems = (
            ": ".join(filter(None, [".".join(map(str, each["loc"])), each["msg"]])) for each in error.errors()[:5]
        )
        raise ClientError(f"{what} cannot be used. {'; '.join(problems)}.") from None
    json.loads(text, object_pairs_hook=once_each)
    return result
