"""An issue's events, comments and decisions, told as one story."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from reviews.models import Comment, Decision, Event, Grounds, Outcome, Upset, WaitReason
from reviews.queries import history
from tracker.admin import cells
from tracker.admin.markdown import Renderer
from tracker.wording import ESCALATIONS, rule_words

# What the actor did. The fields are those of `_terms`.
SENTENCES = {
    "issue.created": "filed the issue",
    "company.imported": "imported {imported}",
    "issue.checked_out": "took the lock, with run {run}",
    "issue.released": "released the issue",
    "issue.force_released": "forced the release of {agent}'s lock (run {run})",
    "issue.lock_reaped": "freed the lock, because {agent}'s run {run} had {run_end}",
    "issue.submitted": "submitted the work{revision}",
    "issue.review_restarted": "restarted the review{revision}{cause}",
    "issue.approval_withdrawn": "withdrew {participant}'s approval",
    "issue.delegated": "handed the review from {previous} to {participant}",
    "issue.flag_cleared": "cleared the flag",
    "issue.document_updated": "wrote revision {revisionNumber} of “{key}”",
    "issue.policy_changed": "changed the review policy",
    "issue.blockers_changed": "changed what blocks the issue",
    "issue.updated": "{changes}",
    "issue.cancelled": "cancelled the issue",
    "issue.reopened": "reopened the issue",
    "issue.linked": "linked {url}",
    "issue.unlinked": "unlinked {url}",
    "issue.retargeted": "saw that {url} is now for the branch {target}",
    "issue.change_reported": "reported the change{revision}, with {pathCount} path(s)",
    "issue.findings_raised": "raised {findings}",
    "issue.findings_resolved": "resolved {findings}",
    "issue.finding_answered": "replied to a finding",
    "issue.pull_request_asked_for": "asked for a pull request from {branch} in {repository}",
    "issue.pull_request_failed": "could not open a pull request from {branch}. {error}",
    "issue.merge_started": "began the merge into {target}{revision}",
    "issue.revision_expanded": "wrote the abbreviated revision out{revision}",
    "issue.tree_hold_created": "started a {mode} of the subtree",
    "issue.tree_hold_released": "lifted the hold on the subtree",
    "issue.tree_hold_retried": "retried the undo of the {mode}",
    "issue.retried": "offered the issue again",
    "issue.restored": "restored the issue",
    "issue.recovery_opened": "opened a recovery for the lost run {run}, owned by {owner}",
    "issue.recovery_resolved": "resolved the recovery of run {run} ({resolution})",
}
# What followed from it, which is nobody's own act.
CONSEQUENCES = {
    "issue.stage_pinned": "{stage} waits for {participant}",
    "issue.escalated": "{stage} was escalated to {participant}: {reason}",
    "issue.stage_added": "A {stageType} stage was added by {rule}",
    "issue.stage_passed": "{stage} passed{revision}",
    "issue.stage_failed": "{stage} failed{revision}",
    "issue.merged": "{url} was merged into {target}{revision}",
    "issue.merged_unreviewed": "{url} was merged{revision} without having passed its review",
    "issue.pull_request_closed": "{url} was closed without a merge",
    "issue.pull_request_reopened": "{url} is open again",
    "issue.review_overdue": "Still waiting for {participant}",
    "issue.handed_to_person": "Handed to {participant} after {attempts} failed attempts",
    "issue.stuck": "Waits for {participant}: {reason}",
    "issue.unblocked": "Nothing blocks it any more, so it is to do",
    "issue.flagged": "Flagged for {participant}{cause}",
    "issue.lock_freed": "{agent}'s lock ended (run {run})",
    "issue.tree_hold_applied": "The {mode} of the subtree took effect",
    "issue.tree_hold_rolled_back": "The {mode} of the subtree failed, and was undone",
    "issue.tree_hold_undo_failed": "The {mode} of the subtree failed, and could not be wholly undone",
    "issue.completed": "The issue is done",
}
STANDING_IN = {
    Grounds.MENTION: "standing in, by mention",
    Grounds.MANAGER: "standing in, as manager",
    Grounds.RECOVERY_OWNER: "standing in for a lost run",
    Grounds.HUMAN: "standing in",
    Grounds.OVERRIDE: "by override",
}
FIELDS = {"parentId": "parent", "responsibleUserId": "responsible person", "reviewRequest": "request to reviewers"}
IMPORTED = {
    "issues": "the issue",
    "changes": "changes to it",
    "comments": "comments",
    "links": "its parent or blockers",
}
REASONS = {**dict(WaitReason.choices), **ESCALATIONS}
MOVES = {"issue.submitted", "issue.decided", "issue.cancelled", "issue.delegated"}


@dataclass(frozen=True)
class Entry:
    event: Event
    # "comment", "approved", "lapsed", "changes_requested", "lock", "alert" or "note".
    kind: str
    actor: str
    sentence: str
    body: str = ""
    # The comment, if only its start is shown.
    cut: Comment | None = None


def tell(
    events: Sequence[Event], names: Mapping[str, str], render: Renderer, standing: Collection[UUID] | None = None
) -> list[Entry]:
    """Of events read newest first, so that the newest comments get the renderer's budget. Returns oldest first."""
    comments, decisions = history.comments_of(events)
    # The events of one write share a time. A move has already told of its status, assignee and revision.
    moves = {event.created_at for event in events if event.action in MOVES}
    opened = [vars(event)["facts"] for event in events if event.action == "issue.stage_opened"]
    names = {**names, **{facts["openingId"]: f"Stage {facts['stageIndex'] + 1}" for facts in opened}}
    entries = []
    for event in events:
        actor = cells.who(event.actor_agent, event.actor_user) or cells.badge("Baton", "system")
        if comment := comments.get(event.id):
            decision = decisions.get(comment.id)
            text = vars(comment)["start"]
            kind, sentence = _verdict(decision, standing) if decision else ("comment", "commented")
            cut = comment if len(text) == history.SHOWN_LENGTH else None
            entries.append(Entry(event, kind, actor, sentence, render(text), cut))
        elif not _goes_without_saying(event) and (sentence := _sentence(event, names, event.created_at in moves)):
            entries.append(Entry(event, _kind(event.action), "" if event.action in CONSEQUENCES else actor, sentence))
    return entries[::-1]


def _goes_without_saying(event: Event) -> bool:
    """Decisions and questions are told with their comments, a stage with its pin, and a lock's end with the move."""
    if event.action == "issue.lock_freed":
        return bool(vars(event)["facts"]["runId"] == str(event.run_id))
    return event.action in ("issue.decided", "issue.stage_opened", "issue.question_asked", "issue.question_answered")


def _verdict(decision: Decision, standing: Collection[UUID] | None) -> tuple[str, str]:
    """Its kind and its sentence. `standing` has the approvals that still count, if that is known."""
    verb = "approved" if decision.outcome == Outcome.APPROVED else "requested changes"
    grounds = STANDING_IN.get(Grounds(decision.grounds))
    sentence = f"{verb}, {grounds}" if grounds else verb
    if decision.outcome == Outcome.APPROVED and standing is not None and decision.id not in standing:
        return "lapsed", f"{sentence} (no longer counts)"
    return decision.outcome, sentence


def _kind(action: str) -> str:
    if action.removeprefix("issue.") in ("checked_out", "released", "force_released", "lock_freed", "lock_reaped"):
        return "lock"
    return (
        "alert"
        if any(
            word in action
            for word in ("escalated", "recovery_opened", "handed", "failed", "flagged", "withdrawn", "stuck")
        )
        else "note"
    )


def _sentence(event: Event, names: Mapping[str, str], moved: bool) -> str:
    facts = vars(event)["facts"]
    pattern = SENTENCES.get(event.action) or CONSEQUENCES.get(event.action)
    if not pattern:
        return event.action.removeprefix("issue.").replace("_", " ")
    return pattern.format_map(facts | _terms(facts, names, moved))


def _terms(facts: dict[str, Any], names: Mapping[str, str], moved: bool) -> dict[str, object]:
    def name(id: str | None) -> str:
        return names.get(id or "", "a former member")

    def named(role: str) -> str:
        principal = facts.get(role) or {}
        return name(principal.get("agentId") or principal.get("userId"))

    changes = {field: change.get("to") for field, change in facts.get("changes", {}).items()}
    assignees = [changes.pop(field) for field in ("assigneeAgentId", "assigneeUserId") if field in changes]
    if moved:
        assignees = []
        changes.pop("status", None)
        changes.pop("revision", None)
    told = [
        f"set the {field} to {value.replace('_', ' ') if field == 'status' else value}"
        if value and field in ("status", "priority", "revision")
        else f"changed the {FIELDS.get(field, field)}"
        for field, value in changes.items()
    ]
    if assignees:
        told.append(f"assigned it to {name(max(assignees, key=bool))}" if any(assignees) else "unassigned it")
    return {
        "run": str(facts.get("runId"))[:8],
        "run_end": "timed out" if facts.get("runStatus") == "timed_out" else "ended",
        "agent": name(facts.get("agentId")),
        "participant": named("participant"),
        "owner": named("owner"),
        "previous": named("previous") if facts.get("previous") else "nobody",
        "cause": f", because {Upset(facts['cause']).label}" if facts.get("cause") in Upset.values else "",
        "revision": f" at {facts['revision']}" if facts.get("revision") else "",
        "stage": names.get(facts.get("openingId", ""), "The stage"),
        "reason": REASONS.get(facts.get("reason", ""), facts.get("reason")),
        "resolution": str(facts.get("resolution")).replace("_", " "),
        "findings": f"{(count := len(facts.get('findingIds', ())))} finding{'s' * (count != 1)}",
        "rule": "rule" in facts and rule_words(facts["rule"]),
        "imported": IMPORTED.get(facts.get("what", "")),
        "changes": " and ".join(told),
    }
