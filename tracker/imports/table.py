"""The rows of a CSV file, however it was saved."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from tracker.imports.intake import Intake, Unreadable, shown
from tracker.imports.words import fold

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # a delimiter that nobody types, so that commas in a bare list of titles stay text
_MOST_TITLE_ROWS = 50
# What a spreadsheet would run, with any apostrophes before it. An export adds one, and an import takes it off.
FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@\uff0b\uff0d\uff1d\uff20])")
_WHOLE_NUMBER = re.compile(r"#?(\d+)(?:[.,]0)?")
_TOTAL = re.compile(r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt)(?:\W+\d+(?: issues| rows| items)?)?\W*")
_NOT_A_FIGURE = re.compile(r"[^\W\d]")

Columns = Mapping[str, str]  # from a folded heading to the field that its column holds


class Header:
    def __init__(self, headings: list[str], columns: Columns) -> None:
        self.headings = [" ".join(heading.split()) for heading in headings]
        self.positions: dict[str, list[int]] = defaultdict(list)  # by field, or else by folded heading
        for position, heading in enumerate(headings):
            self.positions[columns.get(fold(heading), fold(heading))].append(position)

    def lacks(self, fields: Mapping[str, tuple[str, ...]]) -> frozenset[str]:
        """Those of a record's fields for which none of the given columns is there."""
        return frozenset(field for field, names in fields.items() if self.positions.keys().isdisjoint(names))


@dataclass
class Row:
    place: str
    header: Header
    cells: list[str]

    def texts(self, field: str) -> list[str]:
        """A heading may repeat, once for each value."""
        return [self.cells[at] for at in self.header.positions.get(field, ()) if self.cells[at].strip()]

    def text(self, field: str) -> str:
        for at in self.header.positions.get(field, ()):
            if self.cells[at].strip():
                return self.cells[at]
        return ""

    def word(self, field: str) -> str:
        return self.text(field).strip()

    def words(self, field: str) -> list[str]:
        """The items of cells that hold lists."""
        return [item.strip() for cell in self.texts(field) for item in re.split("[,;\n]", cell) if item.strip()]

    def date(self, field: str, intake: Intake) -> datetime | None:
        return intake.date(self.place, self.word(field))


def identifier(text: str) -> str:
    """An id without what a spreadsheet or a typist adds to a number."""
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1].lstrip("0") or "0" if number else text


def unguard(row: Row, formula: re.Pattern[str] = FORMULA) -> None:
    """Takes off the apostrophes that keep a spreadsheet from running text as a formula."""
    row.cells = [cell[1:] if cell[:1] == "'" and formula.match(cell, 1) else cell for cell in row.cells]


class Table:
    def __init__(self, text: str, known: Columns) -> None:
        """Finds the header: the first row with a title column, unless one just below has more known columns."""
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        self._lines = re.findall(r".*\n|.+", text)
        if self._lines[0].startswith("```") and self._lines[-1].strip() == "```":
            self._lines.pop()  # pasted from a chat, with its code fence
        self._most_cells = 20 * len(text) + 1_000_000  # short rows are filled up to the header's width
        best = self._start = 0  # how many fields the header names, and its line
        filled = [at for at, line in enumerate(self._lines) if line.strip(_DELIMITERS + ' "\n')]
        for at in filled[:_MOST_TITLE_ROWS]:
            if best and (best > 1 or at > self._start + 5 or self._lines[at].count('"') % 2):
                break
            # Punctuation does not count in a heading, so "title;;" must meet its own delimiter first.
            for delimiter in sorted(_DELIMITERS, key=self._lines[at].count, reverse=True):
                cells = _leniently(self._lines[at], delimiter)
                fields = {known[name] for name in map(fold, cells) if name in known}
                if "title" in fields and len(fields) > best:
                    best, self._start, self.headings = len(fields), at, cells
                    self._delimiter = delimiter if len(cells) > 1 else _ONE_COLUMN
        if not best:
            first = shown(self._lines[filled[0]]) if filled else "empty"
            raise Unreadable(
                f"No row names a title column (the first is {first}). A CSV file needs a header with "
                '"title" in it, or Jira\'s "Summary". Rename the column that holds the titles.'
            )

    def rows(self, columns: Columns, intake: Intake, *, dates: tuple[str, ...], exact: bool) -> list[Row]:
        """`exact` says that a program wrote the file, so that a short last row was cut off and not typed so."""
        rows: list[Row] = []
        header = Header(self.headings, columns)
        ragged, size = False, 0
        for line, cells in self._cells(intake):
            place, width = f"line {line}", len(header.headings)
            if line == self._start + 1 or _is_header(cells, header, columns):
                header = Header(cells, columns)  # exports that were joined each bring their own
            elif "".join(cells[width:]).strip():
                intake.skip(place, f"It has {len(cells)} cells, and the header {width}. Put quotes around its texts.")
            elif "".join(cells).strip():
                cut = len(cells) < width and not ragged and line == len(self._lines) and self._lines[-1][-1] != "\n"
                ragged |= len(cells) < width
                if cut and not _is_total(cells):
                    report = intake.skip if exact else intake.warn
                    report(place, f"It ends after {len(cells)} of {width} cells. Was the file cut off?")
                    if exact:
                        continue
                if (size := size + width) > self._most_cells:
                    raise Unreadable(
                        f"The header has {width:,} columns, far more than the rows. Remove the spare ones."
                    )
                rows.append(Row(place, header, cells[:width] + [""] * (width - len(cells))))
        if len(rows) > 1 and _is_total(rows[-1].cells):
            intake.warn(rows.pop().place, "It looks like a row of totals, and was not read as an issue.")
            intake.reading.ignored += 1
        intake.dates.survey(row.word(field) for row in rows for field in dates)
        return rows

    def _cells(self, intake: Intake) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line that it starts on. After a stray quote, goes on at the next whole row."""
        lines, width = self._lines, len(self.headings)
        at, lost = self._start, False
        allowance = 3 * len(lines) + 1000  # lines that may be read again, which keeps the time linear
        while at < len(lines):
            start = at
            source = map(lines.__getitem__, range(start, len(lines)))
            reader = csv.reader(source, delimiter=self._delimiter, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    lost = lost and len(cells) != width
                    if not lost:
                        yield at + 1, cells
                    elif "".join(cells).strip():
                        intake.skip(f"line {at + 1}", "It follows a stray quote, and is not a whole row.")
                    at = start + reader.line_num
            except csv.Error:
                line, end = lines[at], start + reader.line_num
                cells = _leniently(line.rstrip("\n") + "\n", self._delimiter)
                closed = line.count('"') % 2 == 0 and not cells[-1].endswith("\n")
                allowance -= end - at
                if closed and len(cells) == width and not lost:
                    if re.search(rf'[^\s"{self._delimiter}] *"+ *[^\s"{self._delimiter}]', line):
                        intake.warn(f"line {at + 1}", "A quote inside a quoted cell is not doubled. Check its text.")
                    yield at + 1, cells
                elif allowance > 0:
                    intake.skip(f"line {at + 1}", "A quote that opens a cell here does not close it.")
                    lost = True
                else:
                    intake.skip(f"line {at + 1}", f"A stray quote makes it unreadable, down to line {end}.")
                    at, lost = end - 1, True
                at += 1


def _leniently(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _is_header(cells: list[str], above: Header, columns: Columns) -> bool:
    if len(cells) < 2 or cells[0].strip().lstrip("\ufeff") != above.headings[0]:
        return False
    fields = {columns.get(fold(cell)) for cell in cells} - {None}
    return "title" in fields and (len(fields) > 1 or cells == above.headings)


def _is_total(cells: list[str]) -> bool:
    first, *others = [cell.strip() for cell in cells if cell.strip()]
    return bool(_TOTAL.fullmatch(first[:100])) and not any(map(_NOT_A_FIGURE.search, others))
