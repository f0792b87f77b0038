"""What every duty does: give the command its prompt, read its result, and tell the server."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tracker.client.environment import BATON
from tracker.client.errors import ClientError
from tracker.client.http import Json
from tracker.duties import results
from tracker.duties.briefing import Briefing
from tracker.duties.prompts import Prompt
from tracker.duties.results import Result
from tracker.duties.settings import Settings
from tracker.presets import PRESETS
from tracker.presets.base import Preset, Task
from tracker.runner.attempt import Attempt, Overrun, Place
from tracker.runner.capture import Capture
from tracker.runner.masking import secrets_in
from tracker.runner.supervision import NOT_LAUNCHED, Ending, Stopped
from tracker.runner.variables import without_keys
from tracker.runner.worktrees import Worktrees
from tracker.workspaces.repository import Change
from tracker.workspaces.scratch import Scratch

# Submitting and opening the pull request are the runner's.
TOOLS = (*BATON, "mcp", "--without", "submit", "--without", "open_pull_request")
TOOL_VARIABLES = ("BATON_URL", "BATON_TOKEN", "BATON_RUN_ID", "BATON_COMPANY_ID", "BATON_ISSUE")


def abilities(settings: Settings) -> dict[str, bool]:
    kind = PRESETS[settings.preset] if settings.preset else None
    return {
        "has_tools": bool(kind and kind.has_tools and find_spec("mcp")),
        "has_structured_verdict": bool(kind and kind.has_structured_verdict and settings.does == "review"),
    }


def verbatim(text: str) -> str:
    """A command's output, as a block of Markdown in which nothing takes effect."""
    return "\n".join(f"    {line}" for line in text.splitlines())


def failed(reason: str) -> Ending:
    return Ending("failed", NOT_LAUNCHED, reason)


def succeeded(what: str) -> Ending:
    return Ending("succeeded", 0, what)


@dataclass(frozen=True)
class Finish:
    """How a command ended, while its run still holds the issue."""

    ending: Ending
    result: Result
    # A preset's final text, or a command's standard output. None if that is not whole.
    text: str | None
    end_of_output: str

    @property
    def has_succeeded(self) -> bool:
        return self.ending.status == "succeeded"

    @property
    def has_passed(self) -> bool:
        """Of a test, which its result can fail but not pass."""
        return self.has_succeeded and self.result.outcome != "changes_requested"


class Job:
    def __init__(
        self, attempt: Attempt, settings: Settings, worktrees: Worktrees, prompt: Prompt, names: dict[str, str]
    ) -> None:
        self.attempt, self.settings, self.worktrees, self._prompt = attempt, settings, worktrees, prompt
        self.issue, self.run = attempt.issue, attempt.run
        self.path = f"/issues/{self.issue['id']}"
        # The work is worth waiting for a server that restarts.
        self.client = replace(self.run.client, patience=self.run.lease.seconds)
        self.briefing = Briefing(self.client, self.issue, names)
        self.repository = worktrees.source.watched(attempt.require_going_on)
        if settings.does in ("check", "merge"):  # or every total would be only "at least"
            self.run.usage["costUsd"] = 0
        attempt.secrets += secrets_in(settings.variables)
        # While git makes the checkout.
        self._facts = attempt.stack.enter_context(ThreadPoolExecutor(1)).submit(
            self.briefing.facts if settings.command else dict
        )

    @cached_property
    def scratch(self) -> Scratch:
        return self.worktrees.scratch(self.attempt)

    def launch(self, place: Place, *, is_test: bool = False, **facts: object) -> Finish:
        """Raises Stopped when nothing is left to do. A test that hangs has failed, where anything else was stopped."""
        prompt_file, result_file = self.scratch.files / "prompt.md", self.scratch.files / "result.json"
        for file in prompt_file, result_file:  # an earlier command may have left anything under these names
            file.unlink(missing_ok=True)
        prompt = self._prompt.render(self._facts.result() | facts, **abilities(self.settings))
        prompt_file.write_text(prompt, encoding="utf-8", errors="replace")
        preset, command = self._preset(place.path, prompt_file), self.settings.command
        variables = {
            **self.settings.variables,
            "BATON_PROMPT_FILE": str(prompt_file),
            "BATON_RESULT_FILE": str(result_file),
        }
        if preset:
            launch = preset.launch()
            command, variables = (command[0], *launch.arguments), variables | launch.variables
        capture = Capture(preset.read if preset else None)
        with prompt_file.open("rb") as stdin:
            inherited = without_keys(os.environ | variables)
            command = (*self.settings.wrapper, *command)
            ending = self.attempt.launch(command, place, capture=capture, inherited=inherited, stdin=stdin)
        finish = self._finish(ending, preset, capture, result_file, is_test=is_test)
        if question := finish.result.question:
            self.client.post(f"{self.path}/questions", **self.masked(question.model_dump()))
            raise Stopped(succeeded("It has asked a question."))
        return finish

    def _preset(self, checkout: Path, prompt_file: Path) -> Preset | None:
        settings, able = self.settings, abilities(self.settings)
        if not settings.preset:
            return None
        task = Task(
            checkout=checkout,
            prompt_file=prompt_file,
            scratch=self.scratch.files,
            writes=settings.does == "work",
            model=settings.model,
            tools=TOOLS if able["has_tools"] else (),
            tool_variables=TOOL_VARIABLES,
            schema=results.VERDICT_SCHEMA if able["has_structured_verdict"] else None,
            skip_permissions=settings.skip_permissions,
            arguments=settings.command[1:],
            environment=os.environ | dict(settings.variables),
        )
        return PRESETS[settings.preset](task)

    def _finish(self, ending: Ending, preset: Preset | None, capture: Capture, file: Path, *, is_test: bool) -> Finish:
        text, written, what, unreadable = capture.stdout, "{}", "The result file", None
        try:
            written = results.read_file(file)
        except ClientError as error:
            unreadable = error
        if preset:
            report = preset.report(ending.exit_status, capture.end_of_errors)
            text = report.text if capture.is_finished else None
            self._spend(report.usage)
            if report.verdict is not None:
                written, what = json.dumps(report.verdict), "The verdict"
            if report.is_outage and (not ending.reason or isinstance(ending, Overrun)):  # it may have kept retrying
                ending = Ending.of_outage(report.error)
            elif report.error and not ending.reason:
                ending = failed(report.error)
        else:
            self._spend(results.usage_in(written))
        if ending.is_outage or (ending.reason and not (is_test and isinstance(ending, Overrun))):
            raise Stopped(ending)
        self.require_issue(ending)
        if unreadable:
            raise unreadable
        return Finish(ending, results.parse(written, what), text, capture.end)

    def _spend(self, usage: Json) -> None:
        """A merge may run its command several times."""
        total = self.run.usage
        for name, value in self.masked(usage).items():
            total[name] = value if isinstance(value, str) else total.get(name, 0) + value

    def require_issue(self, ending: Ending) -> None:
        """If the run has moved the issue itself, nothing is added to that, and it ends with `ending`."""
        if self.client.get(self.path)["checkoutRunId"] != self.run.id:
            self.run.prove_lease()  # which tells whether it was taken
            raise Stopped(self.run.reason_to_stop(self.issue) or ending)

    def report_change(self, revision: str, change: Change) -> None:
        fields = {"base": change.base, "paths": change.paths, "diff": change.diff, "cut": change.is_cut}
        self.client.request("PUT", self.briefing.change_path(revision), fields | {"target": self.repository.base})

    def confirm_change(self, change: Change) -> Json | None:
        """The author's account gives way to ours; if it was wrong, the review restarts. Returns the earlier account."""
        account = self.briefing.account()
        if not account or account["reportedBy"] == "author":
            self.report_change(self.issue["revision"], change)
            self.require_issue(Ending("cancelled", NOT_LAUNCHED, "The change was misreported, so its review restarts."))
        return account

    @property
    def guards(self) -> Json:
        """With them, a verdict counts only for what the run was given."""
        return {"openingId": self.issue["executionState"]["openingId"], "revision": self.issue["revision"]}

    def decide(self, outcome: str, comment: str, **more: object) -> None:
        self.client.post(
            f"{self.path}/decisions", outcome=outcome, **self.guards, **self.masked({"comment": comment, **more})
        )

    def masked(self, value: Any) -> Any:
        """Whatever a command says may hold a secret."""
        if isinstance(value, dict):
            return {name: self.masked(each) for name, each in value.items() if each is not None}
        if isinstance(value, list):
            return [self.masked(each) for each in value]
        return self.attempt.masked(value) if isinstance(value, str) else value
