"""GitHub's issues, as its REST API and `gh` write them."""

import re

from tracker.imports.entries import Entry
from tracker.imports.intake import Intake, describe, issue_address, someone
from tracker.imports.records import Record, Remark, Someone
from tracker.imports.words import PRIORITIES, STATES, Priority, State, fold

_MEMBERS = {
    "description": ("body", "description"),
    "state": ("state", "closed", "closed_at"),
    "priority": ("labels",),
    "labels": ("labels",),
    "parent": ("parent", "parent_issue_url"),
    "blockers": ("blocked_by",),
    "creator": ("user", "author"),
    "assignee": ("assignee", "assignees"),
    "created_at": ("created_at",),
    "updated_at": ("updated_at",),
    "closed_at": ("closed_at",),
}
_PULL_REQUEST = re.compile(r"/pulls?/\d+$")
_REPOSITORY = re.compile(r"(https?://[^/\s]+/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_PRIORITY_LABEL = re.compile(r"(?:priority|prio)(.+)|(.+)priority|(p\d)")


def read(entries: list[Entry], intake: Intake) -> None:
    issues = [entry for entry in entries if not _is_pull_request(entry)]
    intake.reading.ignored += len(entries) - len(issues)
    records = [_record(entry, intake) for entry in issues]
    # A link gives its target's address even where the file leaves out the issues' own.
    unaddressed = {(record.external_id, record.title): record.key for record in records if not record.url}
    for record in records:
        intake.add(record)
    intake.name_by_title()

    def linked(entry: Entry, name: str) -> list[str]:
        links = entry.children(name, bare="url" if name.endswith("url") else "number")
        keys = (
            unaddressed.get((f"#{_number(link)}", link.word("title"))) or _key(link, _address(link, intake), intake)
            for link in links
        )
        return list(filter(None, keys))

    for entry, record in zip(issues, records, strict=True):
        record.parent = next(iter(linked(entry, "parent") or linked(entry, "parent_issue_url")), record.parent)
        record.blockers += linked(entry, "blocked_by")
        for key in linked(entry, "blocking"):
            intake.block(record, key, key)
        for child in filter(None, map(intake.find, linked(entry, "sub_issues"))):
            child.parent, child.absent = record.key, child.absent - {"parent"}
    _report_counts(issues, intake)


def _record(entry: Entry, intake: Intake) -> Record:
    url, number = _address(entry, intake), _number(entry)
    labels = entry.names("labels")
    assignees = _people(entry, "assignees") or _people(entry, "assignee")
    details = [
        ("Type", ", ".join(entry.names("type") or entry.names("issue_type"))),
        ("Milestone", ", ".join(entry.names("milestone", "title"))),
        ("Also assigned", ", ".join(person.names[0] for person in assignees[1:])),
    ]
    absent = {field for field, members in _MEMBERS.items() if not entry.has(*members)}
    counted = not isinstance(entry.get("comments"), list | dict)
    record = Record(
        place=entry.place,
        key=_key(entry, url, intake),
        vague=not url and intake.is_vague(number),
        title=entry.text("title"),
        external_id=f"#{number or url.rpartition('/')[2]}" if number or url else "",
        url=url,
        description=describe(entry.text("body", "description"), details),
        priority=_priority(labels),
        labels=labels,
        creator=_author(entry),
        assignee=assignees[0] if assignees else None,
        comments=[] if counted else [_remark(comment) for comment in entry.children("comments", bare="body")],
        created_at=entry.date("created_at"),
        updated_at=entry.date("updated_at"),
        closed_at=entry.date("closed_at"),
        absent=frozenset(absent | {"comments"} if counted else absent),
    )
    if "state" not in absent:
        record.state = _state(entry, record, intake)
    return record


def _is_pull_request(entry: Entry) -> bool:
    marked = entry.get("pull_request") is not None or entry.get("is_pull_request") is True or entry.has("head_ref_name")
    return marked or (isinstance(url := entry.get("url"), str) and bool(_PULL_REQUEST.search(url)))


def _number(entry: Entry) -> str:
    number = entry.word("number").removeprefix("#")
    return number if number.isdecimal() else ""


def _address(entry: Entry, intake: Intake) -> str:
    if address := issue_address(entry.word("html_url", "web_url", "url")):
        return address
    repository = _REPOSITORY.fullmatch("".join(entry.names("repository", "name_with_owner")) or intake.project)
    if not repository:
        return ""
    return issue_address(f"{repository[1] or 'https://github.com/'}{repository[2]}/issues/{_number(entry)}")


def _key(entry: Entry, url: str, intake: Intake) -> str:
    if url:
        return url.lower()
    if number := _number(entry):
        return intake.key(number)
    node = entry.word("node_id", "id")
    return node and intake.key(f"id:{node.encode(errors='replace').hex()}")  # its letter case counts


def _state(entry: Entry, record: Record, intake: Intake) -> State:
    if word := entry.word("state"):
        state = intake.state(entry.place, word)
    else:
        closed = entry.get("closed") is True if entry.has("closed") else record.closed_at
        state = "done" if closed else "open"
    dropped = STATES.get(entry.keyword("state_reason")) == "cancelled"
    return "cancelled" if state == "done" and dropped else state


def _priority(labels: list[str]) -> Priority | None:
    """What labels such as "priority: high" and "P1" say, if they agree."""
    matches = filter(None, (_PRIORITY_LABEL.fullmatch(fold(label)) for label in labels))
    said = {PRIORITIES.get("".join(found.groups(""))) for found in matches}
    return said.pop() if len(said) == 1 else None


def _people(entry: Entry, name: str) -> list[Someone]:
    people = (someone(*map(user.word, ("login", "name", "email"))) for user in entry.children(name, bare="login"))
    return list(filter(None, people))


def _author(entry: Entry) -> Someone | None:
    return next(iter(_people(entry, "user") or _people(entry, "author")), None)


def _remark(comment: Entry) -> Remark:
    return Remark(comment.text("body"), _author(comment), comment.date("created_at"), comment.word("node_id", "id"))


def _report_counts(issues: list[Entry], intake: Intake) -> None:
    """The REST API counts an issue's comments and blockers, and does not list them."""
    if comments := sum(entry.count("comments") for entry in issues):
        intake.warn(
            "file",
            f"The file counts {comments:,} comment(s) but does not hold their text. To bring them, export with "
            "`gh issue list --json url,title,comments` and import that too.",
        )
    summaries = (part for entry in issues for part in entry.children("issue_dependencies_summary", bare="blocked_by"))
    if blockers := sum(summary.count("total_blocked_by") for summary in summaries):
        intake.warn(
            "file",
            f"The file counts {blockers:,} blocker(s) but does not name them. To bring them, export with "
            "`gh issue list --json url,title,blockedBy` and import that too.",
        )
