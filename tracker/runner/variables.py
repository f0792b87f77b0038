"""The environment that the command starts with."""

import os
from collections.abc import Mapping
from pathlib import Path

from tracker.client.http import Client, Json
from tracker.runner.masking import secrets_in
from tracker.workspaces.git import LOCATING_VARIABLES

KEY_PREFIX = "baton_key_"

# The runner's other secrets, and what an enclosing run said about its own issue.
_NEVER_INHERITED = (
    "BATON_AGENT_KEY",
    "BATON_WORKSPACE_HOOK_SECRET",
    "PAPERCLIP_WAKE_COMMENT_ID",
    "PAPERCLIP_WAKE_PAYLOAD_JSON",
)


def without_keys(environment: Mapping[str, str]) -> dict[str, str]:
    """Less anybody's key, and the server's own secrets."""
    return {
        name: value
        for name, value in environment.items()
        if KEY_PREFIX not in value and not (name.startswith("BATON_") and any(secrets_in({name: value})))
    }


def command_environment(
    agent: Client, run: Json, issue: Json | None, cwd: Path | None = None, inherited: Mapping[str, str] | None = None
) -> dict[str, str]:
    issue = issue or {}
    in_review = issue.get("status") == "in_review"
    state = issue.get("executionState") or {}
    ours = {
        "BATON_URL": agent.url,
        "BATON_TOKEN": run["token"],
        "BATON_RUN_ID": run["id"],
        "BATON_AGENT_ID": run["agentId"],
        "BATON_COMPANY_ID": run["companyId"],
        "BATON_ISSUE": issue.get("identifier"),
        "BATON_ISSUE_ID": issue.get("id"),
        "BATON_ISSUE_STATUS": issue.get("status"),
        "BATON_OPENING_ID": state.get("openingId") if in_review else None,
        "BATON_REVISION": issue.get("revision"),
        "BATON_LOCK_EPOCH": issue.get("lockEpoch"),
        "PAPERCLIP_API_URL": agent.url,
        "PAPERCLIP_API_KEY": run["token"],
        "PAPERCLIP_RUN_ID": run["id"],
        "PAPERCLIP_AGENT_ID": run["agentId"],
        "PAPERCLIP_COMPANY_ID": run["companyId"],
        "PAPERCLIP_TASK_ID": issue.get("id"),
        "PAPERCLIP_WAKE_REASON": _wake_reason(in_review, state) if issue else None,
    }
    if cwd:
        ours |= {"PWD": cwd, **dict.fromkeys(("OLDPWD", *LOCATING_VARIABLES))}
    kept = {
        name: value
        for name, value in (os.environ if inherited is None else inherited).items()
        if name not in ours and name not in _NEVER_INHERITED and agent.token not in value
    }
    return kept | {name: str(value) for name, value in ours.items() if value is not None}


def _wake_reason(in_review: bool, state: Json) -> str:
    if in_review:
        return "execution_review_requested"
    return "execution_changes_requested" if state.get("status") == "changes_requested" else "issue_assigned"
