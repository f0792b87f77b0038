"""The API's replies in words. Nothing here loads rich, and nothing here is yet safe for a terminal."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime

from tracker.client.durations import briefly
from tracker.client.http import Json

Names = Mapping[str, str]

_WAKES = {
    "issue_comment_mentioned": "you were mentioned",
    "execution_changes_requested": "changes were requested",
    "issue_blockers_resolved": "its blockers are done",
    "issue_children_completed": "its children are done",
    "question_answered": "your question was answered",
    "recovery_opened": "a run on it was lost",
    "on_demand": "you were woken for it",
}
# Beside whose turn it is, these waits say nothing new.
_PLAIN_WAITS = ("offered", "review", "assignee", "reassessing")


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def words(code: str) -> str:
    return code.replace("_", " ")


def since(moment: str) -> str:
    return briefly((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds())


def who(record: Json, role: str, names: Names, otherwise: str = "nobody") -> str:
    id = record[f"{role}AgentId"] or record[f"{role}UserId"]
    return names.get(id, id) if id else otherwise


def name_of(principal: Json, names: Names) -> str:
    id = principal.get("agentId") or principal.get("userId")
    return names.get(id, id) if id else "nobody"


def waits_for(issue: Json, names: Names) -> str:
    waiting = issue["waitingFor"] or {}
    if waiting.get("agentId") or waiting.get("userId"):
        return name_of(waiting, names)
    return "any agent" if waiting.get("reason") == "offered" else ""


def wait(issue: Json) -> str:
    if not (waiting := issue["waitingFor"]):
        return ""
    lines = (waiting["detail"] or "").splitlines()
    detail = " ".join(lines if waiting["reason"] == "question" else lines[-2:])  # of a log, the end says the most
    return f"{waiting['summary']}: {shorten(detail, 200)}" if detail else str(waiting["summary"])


def state(issue: Json, names: Names) -> str:
    """Where a change has left the issue."""
    if not issue["waitingFor"] or issue["status"] == "backlog":
        return "It is in the backlog, where no agent takes it." if issue["waitingFor"] else f"It is {issue['status']}."
    held = f", with {person}" if (person := waits_for(issue, names)) else ""
    return f"It is {issue['status']}{held}: {wait(issue).rstrip('.')}."


def why_in_inbox(row: Json, my_id: str) -> str:
    review, waiting, flag = row["executionState"] or {}, row["waitingFor"] or {}, row["flag"]
    pinned = review.get("currentParticipant") or {}
    is_assignee = my_id in (row["assigneeAgentId"], row["assigneeUserId"])
    reasons = []
    if my_id in (pinned.get("agentId"), pinned.get("userId")):
        reasons.append(f"yours to {review['currentStageType'].replace('approval', 'approve')}")
    elif is_assignee and waiting:
        reasons.append("assigned to you")
    if flag and flag["userId"] == my_id:
        reasons.append(f"flagged for you: {words(flag['cause'])}")
    # The two plainest are said above, from what is so now.
    wakes = (wake for wake in row["wakeReasons"] if wake not in ("issue_assigned", "execution_review_requested"))
    reasons += (_WAKES.get(wake, words(wake)) for wake in wakes)
    if not reasons and row["status"] == "in_review" and waiting.get("userId") != my_id:
        reasons.append("you are one of its reviewers")
    if waiting and not (reasons and waiting["reason"] in _PLAIN_WAITS):
        reasons.append(wait(row))
    return "; ".join(reasons) or f"it is {row['status']}"


def ending(run: Json) -> str | None:
    """Why a run has ended, if it says."""
    result = run["result"] if isinstance(run["result"], dict) else {}
    reason = result.get("reason") or ("exitCode" in result and f"exit status {result['exitCode']}")
    return str(reason) if reason else None


def stage(stage: Json, names: Names, *, in_prose: bool = False) -> str:
    if people := ", ".join(name_of(participant, names) for participant in stage["participants"]):
        is_alone = in_prose and len(stage["participants"]) == 1
        terms = f"by {people}" if is_alone else f"by {stage['approvalsNeeded']} of {people}"
    else:
        terms = f"of {', '.join(stage['checks'])}" if "checks" in stage else "by Baton" if stage["auto"] else "by hand"
    rule = stage.get("rule")
    return f"{stage['type']} {terms}" + (f", added by a rule for {rule['label'] or rule['path']}" if rule else "")


def stages_missing(wanted: Json | None, policy: Json | None, names: Names) -> str:
    """Those of one policy that the other lacks."""
    of_wanted, of_policy = (
        Counter(stage(s, names, in_prose=True) for s in (each or {}).get("stages", ())) for each in (wanted, policy)
    )
    return ", no ".join((of_wanted - of_policy).elements())
