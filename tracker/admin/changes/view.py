"""As much of a change as one page shows. The rest is folded, and fetched when it is opened."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from urllib.parse import urlencode

from django.utils.functional import cached_property
from django.utils.safestring import mark_safe

from reviews.models import Issue
from reviews.models.changes import Change, Finding
from reviews.policy.commits import revision_key
from tracker.admin import cells
from tracker.admin.changes.files import File, Row, files_of
from tracker.admin.changes.highlighting import Highlighter, visible
from tracker.admin.changes.since import files_since

FILES = 200
LINES = 1_000
FOLDED_FROM = 400
CHARACTERS = 300_000
SIGNS = {"added": "+", "removed": "\N{MINUS SIGN}", "gap": "⋯"}


@dataclass(frozen=True)
class ShownFile:
    file: File
    name: str
    # Stretches of lines as HTML, each with the findings on its last line.
    parts: list[tuple[str, list[Finding]]]
    # The address of the lines that follow, and how many there are.
    more_url: str
    more: int

    @property
    def added(self) -> int:
        return self.file.count("+")

    @property
    def removed(self) -> int:
        return self.file.count("-")


@dataclass
class ChangeView:
    """`earlier` is the change to compare it with, and `findings` have been made ready for their template."""

    issue: Issue
    change: Change
    earlier: Change | None = None
    findings: Sequence[Finding] = ()
    first_file: int = 0
    highlight: Highlighter = field(default_factory=Highlighter)

    @cached_property
    def _whole(self) -> list[File]:
        return files_of(self.change.diff)

    @cached_property
    def files(self) -> list[File]:
        if self.earlier is None:
            return self._whole
        return files_since(files_of(self.earlier.diff), self._whole, self.change.paths)

    @cached_property
    def unshown_paths(self) -> list[str]:
        """Those that it changes, and of which the diff has nothing."""
        shown = {path for file in self._whole for path in (file.path, file.old_path)}
        return [visible(path) for path in self.change.paths if path not in shown]

    @cached_property
    def _home(self) -> str:
        return cells.url_of(self.issue)

    @cached_property
    def is_current(self) -> bool:
        return self.change.revision == revision_key(self.issue.revision)

    @property
    def next_files_url(self) -> str:
        return self.url(start=self.first_file + FILES) if self.first_file + FILES < len(self.files) else ""

    def url(self, **place: int) -> str:
        since = {"since": self.earlier.revision} if self.earlier else {}
        # A more trusted account has other files, so a page that is open must not mix the two.
        query = {"revision": self.change.revision, "as_of": self.as_of, **since, **place}
        return f"{self._home}diff/?{urlencode(query)}"

    @property
    def as_of(self) -> str:
        return f"{self.change.reported_at.timestamp():.6f}"

    def overview(self) -> list[ShownFile]:
        shown, lines, characters = [], LINES, CHARACTERS
        for index in range(self.first_file, min(self.first_file + FILES, len(self.files))):
            file = self.files[index]
            is_open = file.length <= min(lines, FOLDED_FROM) and len(file.body) <= characters
            shown.append(self.lines_of(index, 0, file.length if is_open else 0))
            if is_open:
                lines, characters = lines - file.length, characters - len(file.body)
        return shown

    def lines_of(self, index: int, start: int, count: int = LINES) -> ShownFile:
        file = self.files[index]
        rows = file.rows(start, start + count) if count else []
        parts: list[tuple[str, list[Finding]]] = []
        stretch, link = [], escape(f"{self._home}finding/?{urlencode(self._place(file))}")
        for row, code in zip(rows, self.highlight(file.path, rows) if rows else (), strict=True):
            stretch.append(_row(row, code, link if self.is_current else ""))
            if here := self._findings_by_line.get((file.path, row.new or row.old, not row.new)):
                parts.append((mark_safe("".join(stretch)), here if row.kind != "gap" else []))
                stretch = []
        if stretch:
            parts.append((mark_safe("".join(stretch)), []))
        left = max(file.length - start - len(rows), 0)
        name = visible(file.path) or "Text that is not a diff"
        return ShownFile(file, name, parts, self.url(file=index, start=start + len(rows)) if left else "", left)

    def _place(self, file: File) -> dict[str, str]:
        return {"revision": self.issue.revision, "path": file.path}

    @cached_property
    def _findings_by_line(self) -> dict[tuple[str, int | None, bool], list[Finding]]:
        found: dict[tuple[str, int | None, bool], list[Finding]] = defaultdict(list)
        for finding in self.findings:
            if finding.line and revision_key(finding.revision) == self.change.revision:
                found[finding.path, finding.line, finding.on_old_side].append(finding)
        return found


def _row(row: Row, code: str, link: str) -> str:
    number = "" if row.kind == "gap" else row.new or row.old or ""
    if number and link:
        number = f'<a href="{link}&amp;line={number}{"" if row.new else "&amp;side=old"}">{number}</a>'
    return f'<div class="{row.kind}"><b>{number}</b><i>{SIGNS.get(row.kind, "")}</i><code>{code}</code></div>'
