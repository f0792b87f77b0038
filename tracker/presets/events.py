"""What the CLIs that print one JSON event a line have in common."""

import json
from abc import abstractmethod

from tracker.client.http import Json
from tracker.presets import log
from tracker.presets.base import Preset, Report, Task
from tracker.presets.outages import is_outage
from tracker.presets.usage import Usage


def json_object(text: str) -> Json | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


class EventPreset(Preset):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.text = ""
        self.verdict: Json | None = None
        self.usage = Usage(task.model)
        self.error, self.is_outage = "", False
        self._has_answered = False

    @abstractmethod
    def take(self, event: Json) -> str | None:
        """What the log shows for an event, or None for an unknown one. It may index freely: `read` catches."""

    def read(self, line: str) -> str:
        try:
            shown = self.take(event) if (event := json_object(line)) else None
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, OSError, RecursionError):
            shown = None
        return log.clipped(line if shown is None else shown)

    def fail(self, error: str, status: object = None, *, outage: bool = False) -> str:
        """Note an error of the CLI's own, which stands until `recover`. Returns its entry for the log."""
        self.error, self.is_outage = string(error) or "An unnamed error", outage or is_outage(error, status)
        return log.failed(self.error)

    def recover(self) -> None:
        """The model has answered."""
        self.error, self.is_outage, self._has_answered = "", False, True

    def report(self, exit_status: int, errors: str) -> Report:
        if exit_status and not self.error:
            # Once tools have run, standard error may be quoting one.
            why = "" if self._has_answered else log.last_line(errors)
            self.fail(why or f"{self.program} ended with status {exit_status}.")
        verdict = self.verdict if self.task.schema and not self.error else None
        return Report(self.text, verdict, self.usage.as_json(), log.clipped(self.error), self.is_outage)
