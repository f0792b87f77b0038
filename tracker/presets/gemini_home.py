"""A home for one run of Gemini CLI: links to the user's own, and Baton's tools as one more extension.

No flag adds an MCP server, and a system settings file counts only if root owns it.
"""

import json
import os
from pathlib import Path

from tracker.presets.base import Task


def make_home(task: Task) -> Path:
    users = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    ours = task.scratch / "gemini" / ".gemini"
    if task.tools:
        server = {
            "command": task.tools[0],
            "args": task.tools[1:],
            "env": {name: f"${{{name}}}" for name in task.tool_variables},
        }
        # An extension gets only the variables that it declares.
        declared = [{"name": name, "description": name, "envVar": name} for name in task.tool_variables]
        manifest = {"name": "baton", "version": "1", "mcpServers": {"baton": server}, "settings": declared}
        _write(ours / "extensions/baton/gemini-extension.json", json.dumps(manifest))
        _write(ours / "policies/baton.toml", _TOOLS)
    if not task.writes:
        _write(ours / "policies/baton-reviewer.toml", _REVIEWER)
        _write(ours / "trustedFolders.json", "{}")
    _link(users, ours)
    return ours.parent


_TOOLS = """[[rule]]
mcpName = "baton"
toolName = "*"
decision = "allow"
priority = 0
"""

# It outranks what the user allows for their own work.
_REVIEWER = """[[rule]]
toolName = ["write_file", "replace", "run_shell_command"]
decision = "deny"
priority = 999
"""


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _link(users: Path, ours: Path) -> None:
    ours.mkdir(parents=True, exist_ok=True)
    for theirs in users.glob("*"):
        if not (link := ours / theirs.name).exists():
            link.symlink_to(theirs.absolute())
        elif link.is_dir():
            _link(theirs, link)
