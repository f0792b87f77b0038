"""Aider. It prints no events, and exits with 0 whatever the model did, so the report is read from its own logs."""

import re
import shutil

from tracker.presets import log
from tracker.presets.base import Launch, Preset, Report, Task
from tracker.presets.events import json_object
from tracker.presets.outages import is_outage
from tracker.presets.usage import Usage

_FLAGS = (
    # Unanswered, its questions would take the prompt's lines for answers. This still refuses shell commands.
    "--yes-always",
    "--no-suggest-shell-commands",
    "--no-detect-urls",
    "--no-auto-commits",
    "--no-dirty-commits",
    "--no-gitignore",
    "--no-pretty",
    "--no-stream",
    "--no-fancy-input",
    "--no-check-update",
    "--no-show-release-notes",
    "--no-show-model-warnings",
    "--no-analytics",
)
_VARIABLES = {
    "BROWSER": "true",  # it opens the links in error messages
    "COLUMNS": "10000",  # and wraps its lines
    # It commits nothing, yet would write "Your Name" into the settings of a repository that names nobody.
    "GIT_CONFIG_PARAMETERS": "'user.name=Aider' 'user.email=aider@baton.invalid'",
}
_LOGS = ("analytics-log", "chat-history-file", "input-history-file", "llm-history-file")


class Aider(Preset):
    program = "aider"
    has_tools = False
    reports_cost = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._complaint = ""

    def launch(self) -> Launch:
        task = self.task
        arguments = [f"--message-file={task.prompt_file}", *_FLAGS]
        arguments += [f"--{name}={task.scratch / name}" for name in _LOGS]
        if not task.writes:
            arguments += ["--chat-mode=ask", "--dry-run", "--no-auto-lint", "--no-auto-test"]
        if task.model:
            arguments += [f"--model={task.model}"]
        return Launch([*arguments, *task.arguments], dict(_VARIABLES))

    def read(self, line: str) -> str:
        if line.startswith("litellm."):
            self._complaint = line[: log.LONGEST_ENTRY].rstrip()
        return log.clipped(line.rstrip())

    def report(self, exit_status: int, errors: str) -> Report:
        for cache in self.task.checkout.glob(".aider.tags.cache.v*"):  # no flag moves it
            shutil.rmtree(cache, ignore_errors=True)
        report = Report(self._last_answer(), usage=self._usage().as_json())
        # The model's words go to the same output.
        if not report.text and self._complaint and f"ASSISTANT {self._complaint}" not in self._log("llm-history-file"):
            status = 400 if self._complaint.startswith("litellm.BadRequestError") else None
            report.error, report.is_outage = self._complaint, is_outage(self._complaint, status)
        elif exit_status or not report.text:
            report.error = log.last_line(errors) or f"aider ended with status {exit_status} and no answer"
        return report

    def _last_answer(self) -> str:
        """Every line of a message starts with its role, so no text can pass for a heading."""
        last = re.split(r"^(?:TO LLM|LLM RESPONSE) .*$", self._log("llm-history-file"), flags=re.MULTILINE)[-1]
        if last.startswith("\n-------"):  # a request
            return ""
        return "\n".join(re.findall(r"^ASSISTANT (.*)$", last, re.MULTILINE)).strip()

    def _usage(self) -> Usage:
        usage = Usage(self.task.model)
        for event in map(json_object, self._log("analytics-log").splitlines()):
            match event:
                case {"event": "message_send", "properties": dict(sent)}:
                    usage.model = usage.model or sent.get("main_model")
                    read, written = [sent.get("prompt_tokens")], [sent.get("completion_tokens")]
                    usage.add(read=read, written=written, cost=sent.get("cost") or None)  # 0 if it knows no price
        return usage

    def _log(self, name: str) -> str:
        path = self.task.scratch / name
        return path.read_text("utf-8", "replace") if path.exists() else ""
