"""A home for one run of Gemini CLI: links to the user's own, with one more extension and one more policy.

No flag adds an MCP server, and a system settings file counts only if root owns it.
"""

import json
import shutil
from pathlib import Path

from tracker.client.http import Json
from tracker.presets.base import Task

_OURS = "gemini/.gemini"
_ALLOW_TOOLS = '[[rule]]\nmcpName = "baton"\ntoolName = "*"\ndecision = "allow"\npriority = 0\n'


def make_home(task: Task) -> Path:
    users, ours = task.folder("GEMINI_CLI_HOME") / ".gemini", task.scratch / _OURS
    # Without a terminal, leaving plan mode approves every tool from then on.
    denied = ["enter_plan_mode", *([] if task.writes else ["write_file", "replace", "run_shell_command"])]
    denial = f'[[rule]]\ntoolName = {json.dumps(denied)}\ndecision = "deny"\npriority = 999\n'
    # The first outranks the user's rules. The second holds even if their `policyPaths` replaces that folder.
    task.write(f"{_OURS}/policies/baton-run.toml", denial + _ALLOW_TOOLS)
    task.write(f"{_OURS}/extensions/baton/policies/baton-run.toml", denial)
    task.write(f"{_OURS}/extensions/baton/gemini-extension.json", json.dumps(_extension(task)))
    for policy in users.glob("policies/*.toml"):
        if policy.is_file() and not (ours / "policies" / policy.name).exists():
            shutil.copy(policy, ours / "policies")  # it would pass over a link
    for theirs in [*users.glob("*"), *users.glob("extensions/*"), *users.parent.glob(".env")]:
        if not (link := ours.parent / theirs.relative_to(users.parent)).exists():
            link.symlink_to(theirs.absolute())
    return ours.parent


def _extension(task: Task) -> Json:
    extension: Json = {"name": "baton", "version": "1"}
    if task.tools:
        variables = {name: f"${{{name}}}" for name in task.tool_variables}
        extension["mcpServers"] = {"baton": {"command": task.tools[0], "args": task.tools[1:], "env": variables}}
        # An extension gets only the variables that it declares.
        extension["settings"] = [{"name": name, "description": name, "envVar": name} for name in variables]
    return extension
