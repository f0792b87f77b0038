"""Records as the entries that the server takes. What is too long is moved or reported, so that no row fails a batch."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tracker.client.http import Json
from tracker.imports.records import Record, Remark, Someone

# What the import routes take.
TITLE, TEXT, KEY, OLD_ID, URL, NAME, LABEL = 500, 1_048_576, 500, 200, 2_000, 254, 200
ROOM_FOR_NAMES = 1_000
NAMES, LABELS, BLOCKERS = 10, 200, 200
# One text as JSON, so that it fits a request's body with the rest of its entry.
TEXT_BYTES = 1_850_000
YEARS = range(1900, 9000)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass
class Fitted:
    record: Record
    issue: Json = field(default_factory=dict)
    comments: list[Json] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def size_of(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def fitted_key(key: str) -> str:
    return key if len(key) <= KEY and key.strip() and not _UNSTORABLE.search(key) else _digest(key)


def fit(record: Record) -> Fitted:
    made = Fitted(record)
    key, title, description = fitted_key(record.key), record.title, record.description
    if len(title) > TITLE:
        made.problems.append(f"Its title is over {TITLE} characters. The whole of it is at the top of its description.")
        title, description = f"{title[: TITLE - 1]}…", f"{title}\n\n{description}".rstrip()
    creator, assignee = _names(record.creator), _names(record.assignee)
    description, *rest = _parts(description, names_someone=bool(creator or assignee))
    if rest:
        made.problems.append("Its description is too long for one text. The rest of it is in comments.")
    merged = {
        "description": description,
        "priority": record.priority or "medium",
        "labels": _labels(made),
        "assignee": assignee,
        **({"state": record.state} if record.state else {}),
    }
    optional = {
        "id": record.id and str(record.id),
        "externalId": _kept(made, "old id", record.external_id.strip(), len(record.external_id) <= OLD_ID),
        "url": _kept(made, "address", record.url, bool(re.fullmatch(rf"(?i)https?://.{{1,{URL - 8}}}", record.url))),
        "creator": creator,
        "createdAt": _time(made, record.created_at),
        "updatedAt": _time(made, record.updated_at),
        "closedAt": _time(made, record.closed_at),
        "hasLinks": bool(record.parent or record.blockers),
        "isVague": record.vague,
        "atCreation": sorted(record.absent & merged.keys()),
    }
    made.issue = {"key": key, "title": title, **merged, **{name: value for name, value in optional.items() if value}}
    remarks = [*(Remark(part, record.creator, record.created_at) for part in rest), *record.comments]
    made.comments = [{"issue": key, **entry} for entry in _comments(made, remarks)]
    return made


def _kept(made: Fitted, what: str, value: str, fits: bool) -> str:
    if value and not fits:
        made.problems.append(f"Its {what} cannot be stored, and was left out: {value[:URL]}")
    return value if fits else ""


def _names(someone: Someone | None) -> list[str]:
    names = (_UNSTORABLE.sub("\ufffd", name).strip()[:NAME] for name in (someone.names if someone else ()))
    return [name for name in names if name][:NAMES]


def _labels(made: Fitted) -> list[str]:
    labels = [label.strip()[:LABEL] for label in made.record.labels if label.strip()]
    if len(labels) > LABELS:
        made.problems.append(f"Its last {len(labels) - LABELS:,} labels were left out.")
    return labels[:LABELS]


def _time(made: Fitted, moment: datetime | None) -> str | None:
    if moment and moment.year not in YEARS:
        made.problems.append(f"The date {moment.date()} is out of range, and was left out.")
        return None
    return moment.astimezone(UTC).isoformat() if moment else None


def _parts(text: str, *, names_someone: bool) -> list[str]:
    """The text, cut where it must be."""
    parts, start = [], 0
    while start < len(text):
        part = text[start : start + TEXT - ROOM_FOR_NAMES * names_someone]
        while len(part) > TEXT_BYTES // 6 and (size := size_of(part)) > TEXT_BYTES:
            part = part[: len(part) * TEXT_BYTES // size - 1_000]
        parts.append(part)
        start += len(part)
    return parts or [""]


def _comments(made: Fitted, remarks: list[Remark]) -> Iterator[Json]:
    """One with no id is known by its author and text. Those of one minute keep their order by a microsecond each."""
    alike: Counter[object] = Counter()
    for remark in remarks:
        author = _names(remark.author)
        parts = _parts(remark.body, names_someone=bool(author))
        if len(parts) > 1:
            made.problems.append(f"A comment is too long for one text, and was cut into {len(parts)}.")
        for part in filter(str.strip, parts):
            name = remark.key or _digest(author[:1], part)
            key = (
                name
                if not alike[name] and len(name) <= OLD_ID and fitted_key(name) == name
                else _digest(name, alike[name])
            )
            entry: Json = {"key": key, "body": part, "author": author}
            if remark.created_at and _time(made, remark.created_at):
                entry["createdAt"] = _time(made, remark.created_at + timedelta(microseconds=alike[remark.created_at]))
            alike.update([name, remark.created_at])
            yield entry
