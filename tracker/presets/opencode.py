"""OpenCode."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tracker.client.http import Json
from tracker.presets import log
from tracker.presets.base import Launch, Report, Task
from tracker.presets.events import EventPreset, string

# Its shell has no sandbox, so a reviewer gets none. Subagents and the user's MCP tools fall under "*" too.
_REVIEWER: Json = {
    "*": "deny",
    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
    **dict.fromkeys(["grep", "glob", "list", "baton_*"], "allow"),
}
_SETTINGS = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
_SCHEMA_LINE = b'\n  "$schema": "https://opencode.ai/config.json",'
_RETRY = re.compile(
    r'^timestamp=(\d{4}-[\d-]+T[\d:.]+Z) .*? message="stream error" .*? error\.error=(.*)', re.MULTILINE
)


class OpenCode(EventPreset):
    program = "opencode"
    reports_cost = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._settings: dict[Path, bytes] = {}
        self._last_step = ""

    def launch(self) -> Launch:
        task = self.task
        # Without a title, it pays a model to think of one. Only its log tells of retries.
        arguments = ["run", "--format", "json", "--title", "Baton", "--print-logs", "--log-level", "ERROR"]
        # Otherwise the first refused permission ends the run.
        config: Json = {"experimental": {"continue_loop_on_deny": True}}
        self._settings = {path: path.read_bytes() for name in _SETTINGS if (path := task.checkout / name).is_file()}
        variables = {}
        if not task.writes:
            permission = _REVIEWER | {"external_directory": {f"{task.checkout.resolve()}/*": "allow"}}
            config["agent"] = {"baton-reviewer": {"mode": "primary", "permission": permission}}
            arguments += ["--agent", "baton-reviewer"]
            variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
            # Even so it runs the plugins of the directory that it starts in, so it must start elsewhere.
            if self._settings or (task.checkout / ".opencode").exists():
                where = f"\n\nThe checkout is {task.checkout.resolve()}. Give every tool a path within it.\n"
                task.replace_prompt(task.prompt + where)
                arguments += ["--dir", str(task.scratch)]
        elif task.skip_permissions:
            arguments += ["--auto"]
        if task.model:
            arguments += [f"--model={task.model}"]
        if task.tools:  # which inherit its environment
            config["mcp"] = {"baton": {"type": "local", "command": task.tools, "timeout": 60_000}}
        return Launch([*arguments, *task.arguments], variables | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)})

    def report(self, exit_status: int, errors: str) -> Report:
        for path, before in self._settings.items():  # it adds a line to each that it reads
            with suppress(OSError):
                if b"$schema" not in before and _SCHEMA_LINE in (after := path.read_bytes()):
                    path.write_bytes(after.replace(_SCHEMA_LINE, b"", 1))
        if exit_status and not self.error and (retries := _RETRY.findall(errors)) and retries[-1][0] > self._last_step:
            self.fail(retries[-1][1])  # it was stopped while it waited to try again
        return super().report(exit_status, errors)

    def take(self, event: Json) -> str | None:
        match event["type"]:
            case "step_start":
                self.recover()
                began = datetime.fromtimestamp(event["timestamp"] / 1000, UTC)
                self._last_step = began.isoformat(timespec="milliseconds")  # to compare with its log
                return ""
            case "reasoning":
                return ""
            case "text":
                self.text = string(event["part"]["text"])
                return self.text
            case "tool_use":
                state = event["part"]["state"]
                call = log.called(event["part"]["tool"], state["input"])
                return f"{call}\n{log.failed(state['error'])}" if state["status"] == "error" else call
            case "step_finish":
                tokens = event["part"]["tokens"]
                self.usage.add(
                    read=[tokens["input"], tokens["cache"]["read"], tokens["cache"]["write"]],
                    written=[tokens["output"], tokens["reasoning"]],
                    cost=event["part"]["cost"],
                )
                return ""
            case "error":
                name, data = event["error"]["name"], event["error"].get("data", {})
                outage = name == "ProviderAuthError" or data.get("isRetryable") is True
                return self.fail(f"{name}: {data.get('message', '')}", data.get("statusCode"), outage=outage)
        return None
