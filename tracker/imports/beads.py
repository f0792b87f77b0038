"""Beads' JSON Lines."""

from tracker.imports.entries import Entry
from tracker.imports.intake import Intake, describe, shown, someone
from tracker.imports.records import Record, Remark
from tracker.imports.words import fold, progress

_MACHINERY = {"agent", "message", "gate", "rig", "role", "event", "slot", "convoy", "mergerequest"}
_TEXTS = {
    "design": "Design",
    "acceptance_criteria": "Acceptance criteria",
    "notes": "Notes",
    "external_ref": "See also",
    "estimated_minutes": "Estimate in minutes",
}


def read(entries: list[Entry], intake: Intake) -> None:
    left_out = {entry.word("id") for entry in entries if not _is_work(entry)}
    for entry in entries:
        if not _is_work(entry):
            intake.reading.ignored += 1
        elif entry.word("id"):
            intake.add(_record(entry, left_out, intake))
        else:
            intake.skip(entry.place, "It has no id.")


def _is_work(entry: Entry) -> bool:
    is_issue = "_type" not in entry.raw or entry.keyword("_type") == "issue"
    return is_issue and entry.keyword("issue_type") not in _MACHINERY and entry.keyword("status") != "tombstone"


def _record(entry: Entry, left_out: set[str], intake: Intake) -> Record:
    name, status, priority = entry.word("id"), entry.word("status"), entry.word("priority")
    record = Record(
        place=entry.place,
        key=intake.key(name),
        vague=intake.is_vague(name),
        title=entry.text("title"),
        external_id=name,
        state=intake.state(entry.place, status),
        priority=intake.priority(entry.place, f"P{priority}" if priority.isdecimal() else priority),
        labels=entry.names("labels"),
        # The owner is the address of the person for whom it was created.
        creator=someone(entry.word("created_by"), entry.word("owner")),
        assignee=someone(entry.word("assignee")),
        comments=[
            Remark(
                comment.text("text"), someone(comment.word("author")), comment.date("created_at"), comment.word("id")
            )
            for comment in entry.children("comments", bare="text")
        ],
        created_at=entry.date("created_at"),
        updated_at=entry.date("updated_at"),
        closed_at=entry.date("closed_at"),
    )
    if entry.count("comment_count") > len(record.comments):
        intake.warn_once(entry.place, "It counts comments whose text is not in the file. `bd export` writes them.")
    kind, reason = entry.word("issue_type"), entry.word("close_reason")
    details = [
        ("Type", "" if kind == "task" else kind),
        ("Status", progress(status, record.state)),
        *((label, entry.word(member)) for member, label in _TEXTS.items()),
        ("Due", intake.day(entry.word("due_at"))),
        ("Deferred until", intake.day(entry.word("defer_until"))),
        ("Closed because", "" if reason == "Closed" else reason),
        *_link(record, entry, left_out, intake),
    ]
    record.description = describe(entry.text("description"), details)
    return record


def _link(record: Record, entry: Entry, left_out: set[str], intake: Intake) -> list[tuple[str, str]]:
    """Sets the parent and the blockers, and returns the relations that Baton has no link for."""
    others = []
    for edge in entry.children("dependencies", bare="depends_on_id"):
        target, kind = edge.word("depends_on_id"), edge.word("type") or "blocks"
        blocks = fold(kind) in ("blocks", "blockedby")
        if not target or edge.word("issue_id") not in ("", record.external_id):
            intake.warn(entry.place, "A dependency does not lead from this issue to another, and was left out.")
        elif target in left_out or not (blocks or fold(kind) == "parentchild"):
            others.append(("Blocked by" if blocks else kind.replace("-", " ").capitalize(), target))
        elif blocks:
            record.blockers.append(intake.key(target))
        elif record.parent in (None, intake.key(target)):
            record.parent = intake.key(target)
        else:
            intake.warn(entry.place, f"An issue has one parent, so the second, {shown(target)}, was left out.")
    return others
