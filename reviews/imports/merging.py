"""Setting an issue's fields from a file, and telling what the file has changed from what Baton has.

`Origin.brought` has each field as the last import brought it. A field that differs from it only in the file is
updated, and one that differs from it in Baton stays.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

from reviews import limits
from reviews.imports.batch import Batch
from reviews.imports.entries import IssueEntry
from reviews.imports.people import shown
from reviews.models import CLOSED, Issue, Priority, Status
from reviews.policy import labels
from reviews.refusals import Code, Refusal
from reviews.stages import resets

Brought = dict[str, Any]
OPEN = "open"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def nothing_brought(creator: str) -> Brought:
    """It matches an issue with no field set. `creator` and `unknown_assignee` are the names that its text gives."""
    fields = {"title": "", "description": digest(""), "priority": Priority.MEDIUM, "state": OPEN, "labels": []}
    return fields | {"assignee": "", "assignee_id": None, "unknown_assignee": "", "creator": creator}


def note_on_people(brought: Brought) -> str:
    roles = {"opened by": brought["creator"], "assigned to": brought["unknown_assignee"]}
    told = [f"{role} {name}" for role, name in roles.items() if name]
    return f"Before it was imported: {'; '.join(told)}" if told else ""


def usable_labels(batch: Batch, names: Sequence[str], problems: list[str]) -> list[str]:
    found: dict[str, str] = {}
    for name in names:
        try:
            found.setdefault(labels.key(name), labels.cleaned([name])[0])
        except Refusal as refusal:
            problems.append(f"The label {name!r} was left out. {refusal.message}")
    if len(found) <= limits.LABELS:
        return list(found.values())
    in_order = [found[key] for key in sorted(found, key=lambda key: key not in batch.rule_labels)]
    problems.append(f"An issue has {limits.LABELS} labels at most. Left out: {', '.join(in_order[limits.LABELS :])}.")
    return in_order[: limits.LABELS]


def news(entry: IssueEntry, brought: Brought) -> Brought:
    """The fields that the file has changed, as they would be remembered."""
    given = {name: value for name, value in entry.items() if name in ("title", "priority", "state")}
    if "description" in entry:
        given["description"] = digest(entry["description"])
    if "labels" in entry:
        given["labels"] = sorted(map(labels.key, entry["labels"]))
    if "assignee" in entry:
        given["assignee"] = shown(entry["assignee"])
    return {name: value for name, value in given.items() if value != brought[name]}


def merge(batch: Batch, entry: IssueEntry, issue: Issue, brought: Brought) -> list[str]:
    """Changes the issue and `brought` in memory. Returns a sentence for each field that stays as it is."""
    problems, note = [], note_on_people(brought)
    has_note = issue.description.endswith(note)
    text = issue.description[: -len(note)].removesuffix("\n\n") if note and has_note else issue.description
    ours = {"title": issue.title, "priority": issue.priority, "description": digest(text), "state": _state(issue)}
    for name, value in news(entry, brought).items():
        try:
            if name == "labels":
                _merge_labels(batch, issue, entry["labels"], set(brought[name]))
            elif name == "assignee":
                _merge_assignee(batch, issue, entry["assignee"], brought)
            elif ours[name] == value:
                pass
            elif ours[name] != brought[name]:
                raise _changed_here()
            elif name == "description":
                text = entry["description"]
            elif name == "state":
                _set_state(batch, issue, entry, brought)
            else:
                setattr(issue, name, value)
        except Refusal as refusal:
            problems.append(f"The change of its {name} was left out. {refusal.message}")
        else:
            brought[name] = value
    noted = "\n\n".join(filter(None, [text, note_on_people(brought) if has_note else ""]))
    if len(noted) > limits.TEXT_LENGTH:
        problems.append(f"Its description is too long to add this. {note_on_people(brought)}.")
    issue.description = text if len(noted) > limits.TEXT_LENGTH else noted
    return problems


def _changed_here() -> Refusal:
    return Refusal(Code.STALE_REVISION, "It has been changed in Baton too.")


def _state(issue: Issue) -> str:
    return issue.status if issue.status in CLOSED else OPEN


def _set_state(batch: Batch, issue: Issue, entry: IssueEntry, brought: Brought) -> None:
    state, closed_at = entry["state"], batch.past(entry.get("closed_at") or entry.get("updated_at"))
    if state == OPEN:
        resets.apply(issue, resets.reopened() | {"status": Status.BACKLOG})
    elif not batch.by_admin:
        raise Refusal(Code.FORBIDDEN, "Only an admin closes an issue by importing it.")
    elif issue.status == Status.TODO and not brought.get("released"):
        raise Refusal(Code.STALE_REVISION, "It has been taken out of the backlog in Baton.")
    else:
        issue.status, issue.closed_by_import = state, True
        issue.completed_at, issue.cancelled_at = (closed_at, None) if state == Status.DONE else (None, closed_at)
    brought.pop("released", None)
    brought.pop("to_release", None)


def _merge_labels(batch: Batch, issue: Issue, names: list[str], had: set[str]) -> None:
    given = {labels.key(name): name for name in names}
    removed = (had - given.keys()) & set(issue.label_keys)
    if not batch.by_admin and (guarded := removed & batch.rule_labels):
        raise Refusal(Code.POLICY_PROTECTED, f"A rule uses the label {min(guarded)}, so only an admin removes it.")
    kept = [name for name in issue.labels if labels.key(name) not in removed]
    set_labels(issue, [*kept, *(name for key, name in given.items() if key not in had)])


def set_labels(issue: Issue, names: Sequence[str]) -> None:
    issue.labels = labels.cleaned(names)
    issue.label_keys = [labels.key(name) for name in issue.labels]


def _merge_assignee(batch: Batch, issue: Issue, names: list[str], brought: Brought) -> None:
    who, unknown = batch.people.assignee(names)
    if issue.assignee != who and (issue.assignee and str(issue.assignee.id)) != brought["assignee_id"]:
        raise _changed_here()
    issue.assignee = who
    brought |= {"assignee_id": who and str(who.id), "unknown_assignee": unknown}
