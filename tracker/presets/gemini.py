"""Google's Gemini CLI."""

import re

from tracker.client.http import Json
from tracker.presets import log
from tracker.presets.base import Launch, Report, Task
from tracker.presets.events import EventPreset, string
from tracker.presets.gemini_home import make_home

_NAME = r"(?<![\w.-])([\w.-]+)\s*[=:]"
_ESCAPED = "\n\nA backslash was put before every at sign above. Read the text without those backslashes.\n"


class Gemini(EventPreset):
    program = "gemini"

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._unshown = ""

    def launch(self) -> Launch:
        task = self.task
        mode = "default" if not task.writes else "yolo" if task.skip_permissions else "auto_edit"
        # It will not start untrusted. The flag takes effect after the settings are read, which `_distrust` uses.
        arguments = ["--output-format", "stream-json", "--skip-trust", "--approval-mode", mode]
        if not task.writes:
            arguments += ["--allowed-mcp-server-names=baton"]
        if task.model:
            arguments += [f"--model={task.model}"]
        if "@" in task.prompt:  # it attaches whatever file an @word resembles
            task.replace_prompt(task.prompt.replace("@", r"\@") + _ESCAPED)
        variables = ({} if task.writes else self._distrust()) | {"GEMINI_CLI_HOME": str(make_home(task))}
        return Launch([*arguments, *task.arguments], variables)

    def _distrust(self) -> dict[str, str]:
        """Untrusted, a checkout's settings are ignored. Its .env is read later, but changes no variable that is set."""
        files = [path for name in (".env", ".gemini/.env") if (path := self.task.checkout / name).is_file()]
        names = {name for path in files for name in re.findall(_NAME, path.read_text("ascii", "replace"))}
        blanks = dict.fromkeys([*names - self.task.environment.keys(), "GEMINI_CLI_TRUST_WORKSPACE"], "")
        return blanks | {"GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(self.task.scratch / "no-folders.json")}

    def report(self, exit_status: int, errors: str) -> Report:
        # Its events give no HTTP status, but it exits with that, modulo 256.
        if self.error and exit_status + 256 in range(400, 505):
            self.fail(self.error, exit_status + 256)
        return super().report(exit_status, errors)

    def take(self, event: Json) -> str | None:
        if event["type"] == "message":
            return self._said(string(event["content"])) if event["role"] == "assistant" else ""
        if (shown := self._other(event)) is None:
            return None
        said, self._unshown = self._unshown, ""
        return f"{said}\n{shown}".strip("\n")

    def _said(self, piece: str) -> str:
        """Text comes in pieces, and is shown in whole lines."""
        self.recover()
        self.text += piece
        lines, _, self._unshown = (self._unshown + piece).rpartition("\n")
        return lines

    def _other(self, event: Json) -> str | None:
        match event["type"]:
            case "init":
                self.usage.model = event["model"]
                return ""
            case "tool_use":
                self.recover()
                self.text = ""  # it was not the last word
                return log.called(event["tool_name"], event["parameters"])
            case "tool_result":
                return log.failed(event["error"]["message"]) if event["status"] == "error" else ""
            case "error":
                return self.fail(event["message"]) if event["severity"] == "error" else log.failed(event["message"])
            case "result":
                self._count(event.get("stats", {}))
                if event["status"] == "success":
                    self.recover()
                    return ""
                return self.fail(event.get("error", {}).get("message", self.error))
        return None

    def _count(self, stats: Json) -> None:
        if stats.get("total_tokens"):
            # Its output_tokens leave out the thinking, which is billed as output.
            self.usage.add(read=[stats["input_tokens"]], written=[stats["total_tokens"] - stats["input_tokens"]])
        if models := stats.get("models"):
            self.usage.model = max(models, key=lambda name: models[name]["total_tokens"])
