"""A home for one run of Gemini CLI: links to the user's own, with one more extension and one more policy.

No flag adds an MCP server, and a system settings file counts only if root owns it.
"""

import json
from pathlib import Path

from tracker.presets.base import Task

_OURS = "gemini/.gemini"
# The user's own rules can outrank the first, and not the second.
_POLICY = """[[rule]]
mcpName = "baton"
toolName = "*"
decision = "allow"
priority = 0

[[rule]]
toolName = {denied}
decision = "deny"
priority = 999
"""


def make_home(task: Task) -> Path:
    users = task.folder("GEMINI_CLI_HOME") / ".gemini"
    ours = task.scratch / _OURS
    if task.tools:
        server = {
            "command": task.tools[0],
            "args": task.tools[1:],
            "env": {name: f"${{{name}}}" for name in task.tool_variables},
        }
        # An extension gets only the variables that it declares.
        declared = [{"name": name, "description": name, "envVar": name} for name in task.tool_variables]
        manifest = {"name": "baton", "version": "1", "mcpServers": {"baton": server}, "settings": declared}
        task.write(f"{_OURS}/extensions/baton/gemini-extension.json", json.dumps(manifest))
    task.write(f"{_OURS}/policies/baton-run.toml", _POLICY.format(denied=json.dumps(_denied(task))))
    _link(users, ours)
    if (variables := users.parent / ".env").exists():
        (ours.parent / ".env").symlink_to(variables.absolute())
    return ours.parent


def _denied(task: Task) -> list[str]:
    # Without a terminal, leaving plan mode approves every tool from then on.
    return ["enter_plan_mode", *([] if task.writes else ["write_file", "replace", "run_shell_command"])]


def _link(users: Path, ours: Path) -> None:
    for theirs in users.glob("*"):
        if not (link := ours / theirs.name).exists():
            link.symlink_to(theirs.absolute())
        elif link.is_dir():
            _link(theirs, link)
