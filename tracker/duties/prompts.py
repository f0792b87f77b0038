"""Rendering a prompt. Only the template is ever a template: an issue's text goes in as a value."""

import re
from functools import cache
from pathlib import Path

from jinja2 import PackageLoader, StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from tracker.client.errors import ClientError
from tracker.client.http import Json
from tracker.client.text import decode, one_line
from tracker.duties.settings import SettingError, Settings

LONGEST_TEXT = 100_000
_NOT_GIVEN: Json = {"change": None, "since": None, "conflicts": []}


def quoted(text: str | None, language: str = "text") -> str:
    """In a fence that nothing inside can close, so that it passes neither for instructions nor for a verdict."""
    whole = (text or "").strip("\n")
    shown = whole[:LONGEST_TEXT]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    left_out = f"\n({len(whole) - len(shown):,} more characters are left out.)" if shown != whole else ""
    return f"{fence}{language}\n{shown}\n{fence}{left_out}"


@cache
def _environment() -> SandboxedEnvironment:
    environment = SandboxedEnvironment(
        loader=PackageLoader("tracker.duties"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"quoted": quoted, "one_line": one_line}
    return environment


class Prompt:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        own = "work.md" if settings.does == "work" else "review.md" if settings.does == "review" else "issue.md"
        self._template = _read(settings.template) if settings.template else _environment().get_template(own)
        _environment().get_template("issue.md")  # now, and not while an issue waits

    def render(self, facts: Json, *, has_tools: bool, has_structured_verdict: bool) -> str:
        settings = self._settings
        agent = {
            "does": settings.does,
            "instructions": settings.instructions,
            "has_tools": has_tools,
            "has_structured_verdict": has_structured_verdict,
            "has_result_file": not settings.preset,
        }
        try:
            return self._template.render(_NOT_GIVEN | facts, agent=agent)
        except Exception as error:  # a user's template can raise anything
            raise ClientError(f"The prompt {settings.template or ''} cannot be rendered: {error}.") from error


def _read(path: Path) -> Template:
    try:
        return _environment().from_string(decode(path.read_bytes()))
    except OSError as error:
        raise SettingError("prompt", f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise SettingError("prompt", f"{path} is not UTF-8, from byte {error.start}.") from None
    except TemplateSyntaxError as error:
        raise SettingError("prompt", f"{path}, line {error.lineno}: {error.message}") from None
