"""Anthropic's Claude Code."""

import json

from tracker.client.http import Json
from tracker.presets import log
from tracker.presets.base import Launch, Task
from tracker.presets.events import EventPreset, string
from tracker.presets.usage import Usage

_OUTAGES = {
    "account_on_hold",
    "authentication_failed",
    "billing_error",
    "cloud_credential_error",
    "oauth_org_not_allowed",
    "overloaded",
    "rate_limit",
    "server_error",
    "verification_required",
}


class Claude(EventPreset):
    program = "claude"
    has_structured_verdict = True
    reports_cost = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._counted: set[str] = set()
        self._cause: str | None = None

    def launch(self) -> Launch:
        task = self.task
        arguments = ["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
        if not task.writes:
            arguments += ["--permission-mode=dontAsk", "--tools=Read,Grep,Glob"]
            arguments += ["--setting-sources=user", "--strict-mcp-config"]
        elif task.skip_permissions:
            arguments += ["--dangerously-skip-permissions"]
        else:
            arguments += ["--permission-mode=acceptEdits"]
        if task.model:
            arguments += [f"--model={task.model}"]
        if task.tools:
            variables = {name: f"${{{name}:-}}" for name in task.tool_variables}
            server = {"command": task.tools[0], "args": task.tools[1:], "env": variables}
            config = task.write("mcp.json", json.dumps({"mcpServers": {"baton": server}}))
            arguments += [f"--mcp-config={config}", "--allowedTools=mcp__baton"]
        if task.schema:
            arguments += [f"--json-schema={json.dumps(task.schema)}"]
        # In a message that is not `client_composed`, @path attaches a file.
        message = {"role": "user", "content": task.prompt}
        event = {"type": "user", "message": message, "parent_tool_use_id": None, "client_composed": True}
        task.replace_prompt(json.dumps(event) + "\n")
        return Launch([*arguments, *task.arguments])

    def take(self, event: Json) -> str | None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.usage.model = event["model"]
                return ""
            case "system", "api_retry":
                cause = event["error"]
                unreachable = event["error_status"] is None
                return self.fail(f"Retrying: {cause}", event["error_status"], outage=unreachable or cause in _OUTAGES)
            case "system" | "rate_limit_event" | "tool_progress", _:
                return ""
            case "assistant", _:
                return self._answered(event)
            case "user", _:
                blocks = [block for block in event["message"]["content"] if isinstance(block, dict)]
                return "\n".join(log.failed(block["content"]) for block in blocks if block.get("is_error"))
            case "result", _:
                return self._ended(event)
        return None

    def _answered(self, event: Json) -> str:
        message = event["message"]
        said = "\n".join(block["text"] for block in message["content"] if block["type"] == "text")
        self._cause = string(event.get("error") or "") or None
        if self._cause:  # the CLI's words, in the model's place
            return self.fail(said or self._cause, outage=self._cause in _OUTAGES)
        self.recover()
        if said and not event.get("parent_tool_use_id"):
            self.text = said
        # For a run that is stopped before its result. Each block of a message repeats the message's usage.
        if message["id"] not in self._counted:
            self._counted.add(message["id"])
            used = message["usage"]
            read = [used.get(f"{kind}input_tokens") for kind in ("", "cache_read_", "cache_creation_")]
            self.usage.add(read=read, written=[used.get("output_tokens")])
        calls = [log.called(each["name"], each["input"]) for each in message["content"] if each["type"] == "tool_use"]
        return "\n".join([said, *calls]).strip()

    def _ended(self, event: Json) -> str:
        if event["is_error"]:  # even if its subtype is "success"
            said = event.get("result") if event.get("result") != self.text else None  # not the model's words
            error = "; ".join(event.get("errors", [])) or said or event["subtype"]
            shown = self.fail(error, event.get("api_error_status"), outage=self._cause in _OUTAGES)
        else:
            self.recover()
            self.text, verdict, shown = string(event["result"]), event.get("structured_output"), ""
            self.verdict = verdict if isinstance(verdict, dict) else None
        if models := event.get("modelUsage"):  # unlike `usage`, it includes subagents
            self.usage = Usage(self.usage.model)
            for used in models.values():
                read = [used.get(name) for name in ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")]
                self.usage.add(read=read, written=[used.get("outputTokens")])
        self.usage.add(cost=event.get("total_cost_usd"))
        return shown
