"""OpenAI's Codex CLI."""

import json
from contextlib import suppress
from uuid import UUID

from tracker.client.http import Json
from tracker.presets import log
from tracker.presets.base import Launch, Report, Task
from tracker.presets.events import EventPreset, json_object, string
from tracker.presets.usage import Usage


class Codex(EventPreset):
    program = "codex"
    has_structured_verdict = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._thread = ""

    def launch(self) -> Launch:
        task = self.task
        # Without a network it would wait for ever, and keep the issue.
        arguments = ["exec", "--json", "--config", "features.unbounded_connection_retries=false"]
        if not task.writes:
            # A worktree inherits the repository's trust, and with it the author's .codex/ would be obeyed.
            distrust = f'projects={{{_toml(str(task.checkout.resolve()))}={{trust_level="untrusted"}}}}'
            arguments += ["--sandbox", "read-only", "--config", distrust]
            # A rule or an approval would let a command out of the sandbox.
            arguments += ["--ignore-rules", "--config", 'approval_policy="never"']
        elif task.skip_permissions:
            arguments += ["--dangerously-bypass-approvals-and-sandbox"]
        else:
            arguments += ["--sandbox", "workspace-write"]
        if task.model:
            arguments += [f"--model={task.model}"]
        if task.tools:
            server = {
                "command": task.tools[0],
                "args": task.tools[1:],
                "env_vars": task.tool_variables,
                "default_tools_approval_mode": "approve",
                "required": True,  # or the first turn may start without them
                "startup_timeout_sec": 60,
            }
            arguments += [f"--config=mcp_servers.baton.{key}={_toml(value)}" for key, value in server.items()]
        if task.schema:
            arguments += ["--output-schema", str(task.write("schema.json", json.dumps(task.schema)))]
        return Launch([*arguments, *task.arguments])

    def take(self, event: Json) -> str | None:
        match event["type"]:
            case "thread.started":
                self._thread = str(UUID(event["thread_id"]))
                return ""
            case "turn.started" | "item.updated":
                return ""
            case "item.started":
                return self._started(event["item"])
            case "item.completed":
                return self._completed(event["item"])
            case "turn.completed":
                self.recover()
                self._count(event["usage"])
                return ""
            case "turn.failed":
                shown = self.error
                entry = self.fail(event["error"]["message"])
                return "" if self.error == shown else entry
            case "error":
                return self.fail(event["message"])
        return None

    def report(self, exit_status: int, errors: str) -> Report:
        if self._thread:
            with suppress(OSError):
                self._read_record()
        return super().report(exit_status, errors)

    def _read_record(self) -> None:
        """Events name no model, and count tokens only for a turn that completes. Its record of the thread has both."""
        for path in self.task.folder("CODEX_HOME", ".codex").glob(f"sessions/*/*/*/rollout-*-{self._thread}.jsonl"):
            with path.open(encoding="utf-8", errors="replace") as lines:
                for entry in map(json_object, lines):
                    match entry:
                        case {"type": "turn_context", "payload": {"model": str(model)}}:
                            self.usage.model = model
                        case {"payload": {"type": "token_count", "info": {"total_token_usage": dict(total)}}}:
                            self._count(total)

    def _count(self, total: Json) -> None:
        read, written = total.get("input_tokens"), total.get("output_tokens")
        self.usage = Usage(self.usage.model)
        self.usage.add(read=[read], written=[written])

    def _started(self, item: Json) -> str:
        self.recover()
        match item["type"]:
            case "command_execution":
                return log.ran(item["command"])
            case "mcp_tool_call":
                return log.called(f"{item['server']}.{item['tool']}", item["arguments"])
        return ""

    def _completed(self, item: Json) -> str | None:
        match item["type"]:
            case "agent_message":
                self.recover()
                self.text = string(item["text"])
                self.verdict = json_object(self.text)
                return self.text
            case "command_execution" if item["status"] != "completed":
                return log.failed(f"exit {item['exit_code']}: {item['aggregated_output']}")
            case "mcp_tool_call" if item["status"] != "completed":
                return log.failed(item.get("error") or item["result"])
            case "file_change":
                edit = log.called("edit", [change["path"] for change in item["changes"]])
                return edit if item["status"] == "completed" else f"{edit}\n{log.failed(item['status'])}"
            case "error":  # only a warning
                return log.failed(item["message"])
            case "command_execution" | "mcp_tool_call" | "reasoning" | "todo_list":
                return ""
        return None


def _toml(value: object) -> str:
    """JSON's strings, lists and booleans are TOML's too, but for its escapes of surrogate pairs."""
    return json.dumps(value, ensure_ascii=False)
