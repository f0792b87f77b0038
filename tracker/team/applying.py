"""Making the server agree with `baton.toml`, in one request."""

import socket
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from tracker.client.errors import ClientError, Refused
from tracker.client.http import Client, Json
from tracker.client.verbs import Verbs
from tracker.team.file import TeamFile
from tracker.team.keys import Keys
from tracker.team.lines import Key
from tracker.team.tables import StageTable

_NO_BUDGET = {"dailyBudgetUsd": None, "dailyBudgetTokens": None}
# The file's word for each of the API's.
_KEYS = {
    "defaultExecutionPolicy": "policy",
    "reviewRules": "rules",
    "participants": "by",
    "approvalsNeeded": "approvals",
    "standIns": "stand_ins",
    "deadlineSeconds": "deadline",
    "maxReviewRounds": "rounds",
    **dict.fromkeys(_NO_BUDGET, "budget"),
}


@dataclass(frozen=True)
class Applied:
    # Each says what was done, or would be.
    changes: list[str]
    clients: dict[str, Client]


def apply(file: TeamFile, verbs: Verbs, keys: Keys, *, dry_run: bool = False) -> Applied:
    company_id, agents = verbs.company_id, _agents(file, verbs)
    keys.require_same_repository(company_id)
    stored = {name: keys.stored(company_id, name) for name in agents}
    clients = {name: key[0] for name, key in stored.items() if key and key[1]["id"] == agents[name]["id"]}
    key_name = {"newKeyName": f"baton.toml on {socket.gethostname()}"[:100]}
    body = {
        "agents": [agent if name in clients else agent | key_name for name, agent in agents.items()],
        "dryRun": dry_run,
        **_stages(file, verbs),
    }
    if not dry_run:
        keys.prepare(company_id)
    try:
        reply = verbs.client.request("PUT", f"/companies/{company_id}/team", body)
    except Refused as refusal:
        raise _placed(file, refusal) from None

    names = {agent["id"]: name for name, agent in agents.items()}
    keyless = ", ".join(name for name in agents if name not in clients)
    changes = [
        *(f"Add the agent {names[id]}." for id in reply["addedAgentIds"]),
        *(f"Change the budget of {names[id]}." for id in reply["changedAgentIds"]),
        *([f"Make a key for each of {keyless}, in {keys.directory / company_id}."] if keyless else []),
        *(["Set the default policy, for issues made from now on."] if reply["policyChanged"] else []),
        *([f"Set the rules: there are {len(file.team.rules)}."] if reply["rulesChanged"] else []),
    ]
    for key in reply["keys"]:
        keys.store(company_id, names[key["agentId"]], key["token"])
        clients[names[key["agentId"]]] = Client(verbs.client.url, key["token"])
    if not dry_run:
        keys.note_repository(company_id)
    return Applied(changes, clients)


def _agents(file: TeamFile, verbs: Verbs) -> dict[str, Json]:
    """New ones join `verbs.everyone`, so that stages can name them."""
    agents = {}
    for name, table in file.team.agents.items():
        known = [ids for kind, ids in verbs.everyone if kind == "agent" and ids[1].casefold() == name.casefold()]
        if len(known) > 1:
            raise file.mistake(("agents", name), "The company has several agents of this name. Rename all but one.")
        agent = (
            {"id": known[0][0], "name": known[0][1]}
            if known
            else {"id": str(uuid.uuid4()), "name": name, "role": table.does}
        )
        if not known:
            verbs.everyone.append(("agent", (agent["id"], name)))
        agents[name] = agent | _NO_BUDGET | table.budget
    return agents


def _stages(file: TeamFile, verbs: Verbs) -> Json:
    """A file that says nothing of either leaves the company's policy and rules as they are."""
    stages = {key: _stage(file, verbs, key, stage) for key, stage in file.stages()}

    def under(*start: str | int) -> list[Json]:
        return [stage for key, stage in stages.items() if key[: len(start)] == start]

    policy, body = file.team.policy, Json()
    if policy:
        body["defaultExecutionPolicy"] = {"stages": under("policy"), "maxReviewRounds": policy.rounds}
    if policy or file.team.rules:
        rules = enumerate(file.team.rules)
        body["reviewRules"] = [rule.model_dump() | {"stages": under("rules", number)} for number, rule in rules]
    return body


def _stage(file: TeamFile, verbs: Verbs, key: Key, stage: StageTable) -> Json:
    def participants() -> Iterator[Json]:
        for index, name in enumerate(stage.by):
            try:
                yield verbs.principal(name)
            except ClientError as error:
                close = get_close_matches(name, [ids[1] for _, ids in verbs.everyone if ids[1] != name], 1)
                hint = "".join(f" Did you mean {each}?" for each in close)
                raise file.mistake((*key, "by", index), error.message + hint) from None

    words = {ours: theirs for theirs, ours in _KEYS.items()}
    given = stage.model_dump(exclude_none=True) | {"by": list(participants())}
    if stage.deadline:
        given["deadline"] = max(round(stage.deadline), 1)
    return {words.get(name, name): value for name, value in given.items()}


def _placed(file: TeamFile, refusal: Refused) -> ClientError:
    """The server knows what a policy may be, and the file where it is written."""
    details = refusal.details if isinstance(refusal.details, dict) else {}
    if problems := details.get("problems"):
        key: list[str | int] = [int(p) if p.isdecimal() else _KEYS.get(p, p) for p in problems[0]["path"].split(".")]
        if key[0] == "agents" and len(key) > 1:
            key[1] = list(file.team.agents)[int(key[1])]
        return file.mistake(key, problems[0]["message"])
    if refusal.status not in (400, 422):
        return refusal
    key = (
        ["rules", details["ruleIndex"]]
        if "ruleIndex" in details
        else ["policy" if "stageIndex" in details else "rules"]
    )
    if "stageIndex" in details:
        key += ["stages", details["stageIndex"]]
    elif "pattern" in details and len(key) > 1:
        paths = [each.strip()[:100] for each in file.team.rules[details["ruleIndex"]].paths]
        key += ["paths", *([paths.index(details["pattern"])] if details["pattern"] in paths else [])]
    return file.mistake(key, refusal.sentence)
