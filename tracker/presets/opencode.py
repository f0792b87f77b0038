"""OpenCode."""

import json

from tracker.client.http import Json
from tracker.presets import log
from tracker.presets.base import Launch
from tracker.presets.events import EventPreset, string

# Its shell has no sandbox, so a reviewer gets none. Subagents and the user's MCP tools fall under "*" too.
_REVIEWER = {
    "*": "deny",
    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
    **dict.fromkeys(["grep", "glob", "list", "baton_*"], "allow"),
}


class OpenCode(EventPreset):
    program = "opencode"
    reports_cost = True

    def launch(self) -> Launch:
        task = self.task
        # Without a title, it pays a model to think of one.
        arguments = ["run", "--format", "json", "--title", "Baton"]
        # Otherwise the first refused permission ends the run.
        config: Json = {"experimental": {"continue_loop_on_deny": True}}
        variables = {}
        if not task.writes:
            arguments += ["--agent", "baton-reviewer"]
            config["agent"] = {"baton-reviewer": {"mode": "primary", "permission": _REVIEWER}}
            variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        elif task.skip_permissions:
            arguments += ["--auto"]
        if task.model:
            arguments += [f"--model={task.model}"]
        if task.tools:  # which inherit its environment
            config["mcp"] = {"baton": {"type": "local", "command": task.tools, "timeout": 60_000}}
        return Launch([*arguments, *task.arguments], variables | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)})

    def take(self, event: Json) -> str | None:
        match event["type"]:
            case "step_start":
                self.recover()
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
