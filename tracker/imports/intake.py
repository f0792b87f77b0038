"""What all formats share while a file is read: keys, dates, words, and the report of what went wrong."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from urllib.parse import quote

from tracker.client.text import one_line
from tracker.imports.dates import Ambiguous, Dates
from tracker.imports.records import Problem, Reading, Record, Someone
from tracker.imports.words import PRIORITIES, STATES, Priority, State, fold

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_KEY_PART = 200  # a project and an id of this length still fit a key's 500 characters
_ISSUE_ADDRESS = re.compile(r"(https?://[^\s?#]{1,400}/issues/\d{1,18})/?(?:[?#].*)?", re.IGNORECASE)
_API = re.compile(r"(?<=//)api\.([^/]+)/repos/|/api/v\d/repos/")


class Unreadable(Exception):
    """Nothing of the file can be imported. The message names the cause and the fix."""


class Intake:
    def __init__(self, dates: Dates, project: str | None) -> None:
        self.dates = dates
        self.project = (project or "").strip()
        self.reading = Reading(kind="")
        self._scope = _short(quote(self.project.casefold(), errors="replace"))
        self._keyed: dict[str, int] = {}  # positions in the reading's records
        self._repeated: dict[str, tuple[str, int]] = {}

    def skip(self, place: str, message: str) -> None:
        self.reading.problems.append(Problem(place, message, skipped=True))

    def warn(self, place: str, message: str) -> None:
        self.reading.problems.append(Problem(place, message, skipped=False))

    def warn_once(self, place: str, message: str) -> None:
        """For what may be true of thousands of rows: the first is named, and the others are counted."""
        first, count = self._repeated.get(message, (place, 0))
        self._repeated[message] = first, count + 1

    def key(self, name: str) -> str:
        return f"{self.reading.kind}:{self._scope}:{_short(name.casefold())}"

    def is_vague(self, name: str) -> bool:
        """A tracker's id names its project, as in PAY-12. A bare number does not."""
        return name.isdecimal() and not self.project

    def date(self, place: str, text: str) -> datetime | None:
        if not text:
            return None
        try:
            return self.dates.moment(text)
        except Ambiguous:
            raise Unreadable(
                f"The date {shown(text)} ({place}) could start with the day or with the month, and the other dates "
                "do not settle it. Say which with --dates dmy or --dates mdy."
            ) from None
        except ValueError:
            self.warn(place, f"{shown(text)} is not a date that can be read, and was left out. Write it as 2025-01-31.")
            return None

    def day(self, text: str) -> str:
        """A date that is only kept as text, spelt the same however the file was saved."""
        try:
            return self.dates.as_written(text).date().isoformat() if text else ""
        except ValueError:
            return text

    def state(self, place: str, status: str, *, otherwise: State = "open") -> State:
        if status and fold(status) not in STATES:
            self.warn_once(place, f"The status {shown(status)} is not known, and was read as {otherwise}.")
        return STATES.get(fold(status), otherwise)

    def priority(self, place: str, word: str) -> Priority | None:
        if fold(word) not in PRIORITIES or (not fold(word) and word.strip("-")):
            self.warn_once(place, f"The priority {shown(word)} is not critical, high, medium or low, and was left out.")
        return PRIORITIES.get(fold(word))

    def add(self, record: Record) -> None:
        """Takes a record. One with no key gets it from `name_by_title`."""
        if _tidy(record):
            self.warn(record.place, "Characters that cannot be stored, such as NUL, were replaced by \ufffd.")
        records = self.reading.records
        if not record.title:
            self.skip(record.place, "It has no title.")
        elif not record.key or self._keyed.setdefault(record.key, len(records)) == len(records):
            records.append(record)
        else:
            kept = records[self._keyed[record.key]]
            if record.updated_at and kept.updated_at and record.updated_at > kept.updated_at:
                kept, record = record, kept
                records[self._keyed[record.key]] = kept
            name = shown(record.external_id or record.key)
            self.skip(record.place, f"{name} is also the id of {kept.place}, which was kept.")

    def name_by_title(self) -> None:
        """Gives keys to the records that have no id. No key depends on a row's position, which sorting changes."""
        namesakes = defaultdict(list)
        for record in self.reading.records:
            if not record.key:
                namesakes[digest(record.title.casefold())].append(record)
        if namesakes:
            self.warn("file", "Issues with no id are known by their titles. Retitled in the file, one arrives as new.")
        for title, records in namesakes.items():
            seen: Counter[str] = Counter()
            for record in sorted(records, key=lambda twin: repr((twin.created_at, twin.assignee, twin.labels))):
                name = f"title:{title}"
                if len(records) > 1:
                    name += ":" + digest(record.description)
                    seen[name] += 1
                    name += f":{seen[name]}"
                record.key, record.vague = self.key(name), not self.project
            for record in records[1:]:
                self.warn(record.place, f"It has the title of {records[0].place}. Both are kept, known by their texts.")

    def block(self, blocker: Record, key: str, name: str) -> None:
        """For a link that the file gives from the blocker's side. Call it when every record has been added."""
        if blocked := self.find(key):
            blocked.blockers.append(blocker.key)
            blocked.absent -= {"blockers"}
        else:
            self.warn(blocker.place, f"It blocks {shown(name)}, which is not in the file. The link was left out.")

    def find(self, key: str) -> Record | None:
        return self.reading.records[self._keyed[key]] if key in self._keyed else None

    def finish(self) -> Reading:
        for record in self.reading.records:
            record.blockers = list(dict.fromkeys(record.blockers))
        for message, (place, count) in self._repeated.items():
            self.warn(place, message + (f" The same goes for {count - 1:,} more." if count > 1 else ""))
        for message in self.dates.assumptions:
            self.warn("file", message)
        self.reading.problems.sort(key=lambda problem: [int(number) for number in re.findall(r"\d+", problem.place)])
        return self.reading


def issue_address(url: str) -> str:
    """The web address of the forge issue that a web or API address names, or nothing."""
    found = None if _UNSTORABLE.search(url) else _ISSUE_ADDRESS.fullmatch(url)
    return _API.sub(lambda api: f"{api[1] or ''}/", found[1], count=1) if found else ""


def someone(*names: str) -> Someone | None:
    given = tuple(dict.fromkeys(_UNSTORABLE.sub("\ufffd", name) for name in names if name))
    return Someone(given) if given else None


def describe(text: str, details: Iterable[tuple[str, str]]) -> str:
    """An issue's text, and after it what Baton has no field for."""
    given = [(name, value) for name, value in details if value]
    sections = [f"## {name}\n\n{value}" for name, value in given if "\n" in value]
    facts = "\n".join(f"- {name}: {value}" for name, value in given if "\n" not in value)
    parts = [text.rstrip(), *sections, facts and f"---\n\n{facts}" if text.strip() or sections else facts]
    return "\n\n".join(filter(None, parts)) if given else text


def shown(value: str) -> str:
    return f'"{one_line(value[:60])}{"…" if len(value) > 60 else ""}"'


def digest(text: str) -> str:
    spelt = " ".join(unicodedata.normalize("NFC", text).split())
    return hashlib.sha256(spelt.encode(errors="surrogatepass")).hexdigest()[:32]


def _short(name: str) -> str:
    return digest(name) if len(name) > _KEY_PART or _UNSTORABLE.search(name) else name


def _tidy(record: Record) -> bool:
    """Makes a record's texts fit to store, and says whether that lost a character."""
    lost = 0

    def storable(text: str) -> str:
        nonlocal lost
        text, count = _UNSTORABLE.subn("\ufffd", text)
        lost += count
        return text

    record.title = " ".join(filter(None, map(str.strip, storable(record.title).splitlines())))
    record.description = storable(record.description)
    record.external_id, record.url = storable(record.external_id), storable(record.url)
    record.labels = list(dict.fromkeys(storable(label) for label in record.labels if label))
    record.comments = [
        replace(remark, body=storable(remark.body), key=_short(remark.key))
        for remark in record.comments
        if remark.body.strip()
    ]
    return lost > 0
