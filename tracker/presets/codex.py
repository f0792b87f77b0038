"""OpenAI's Codex CLI."""

import json

from tracker.client.http import Json
from tracker.presets import log
from tracker.presets.base import Launch
from tracker.presets.events import EventPreset, json_object, string


class Codex(EventPreset):
    program = "codex"
    has_structured_verdict = True

    def launch(self) -> Launch:
        task = self.task
        arguments = ["exec", "--json"]
        if not task.writes:
            # A worktree inherits the repository's trust, and with it the author's .codex/ would be obeyed.
            distrust = f'projects={{{_toml(str(task.checkout.resolve()))}={{trust_level="untrusted"}}}}'
            arguments += ["--sandbox", "read-only", "--ignore-rules", "--config", distrust]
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
            schema = task.scratch / "schema.json"
            schema.write_text(json.dumps(task.schema))
            arguments += ["--output-schema", str(schema)]
        return Launch([*arguments, *task.arguments])

    def take(self, event: Json) -> str | None:
        match event["type"]:
            case "thread.started" | "turn.started" | "item.updated":
                return ""
            case "item.started":
                return self._started(event["item"])
            case "item.completed":
                return self._completed(event["item"])
            case "turn.completed":
                self.recover()
                self.usage.add(read=[event["usage"]["input_tokens"]], written=[event["usage"]["output_tokens"]])
                return ""
            case "turn.failed":
                return self.fail(event["error"]["message"])
            case "error":
                return self.fail(event["message"])
        return None

    def _started(self, item: Json) -> str:
        self.recover()  # the model has answered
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
