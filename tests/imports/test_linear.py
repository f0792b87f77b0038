from tests.imports.files import faults, records, sheet, utc
from tracker.imports.reading import read

DATE = "Mon Feb 06 2023 05:00:00 GMT+0100 (Central European Time)"


def test_rows_are_read():
    reading = read(
        sheet(
            ["ID", "Team", "Title", "Description", "Priority", "Labels", "Parent issue", "Blocked by", "Created"],
            ["E-1", "Eng", "'=SUM fails", "'> a", "Urgent", "Bug, Good first", "E-2", "E-2, E-9", DATE],
            ["E-2", "Eng", "'Tis so", "", "No priority", "", "", "", "2023-02-06T04:00:00.000Z"],
        )
    )
    one, two = reading.records
    assert (reading.kind, reading.problems) == ("linear", [])
    assert (one.title, one.description, two.title) == ("=SUM fails", "> a", "'Tis so")
    assert (one.priority, two.priority, one.labels) == ("critical", None, ["Bug", "Good first"])
    assert (one.parent, one.blockers) == (two.key, [two.key, "linear::e-9"])
    assert one.created_at == two.created_at == utc(2023, 2, 6, 4)


def test_dates_tell_how_an_issue_ended():
    reading = read(
        sheet(
            ["ID", "Title", "Status", "Completed", "Canceled", "Archived"],
            ["E-1", "A", "Todo", "", "", DATE],
            ["E-2", "B", "Live", DATE, "", DATE],
            ["E-3", "C", "Dropped", "", DATE, ""],
            ["E-4", "D", "Soaking", "", "", ""],
        )
    )
    assert [record.state for record in reading.records] == ["cancelled", "done", "cancelled", "open"]
    assert [record.closed_at for record in reading.records] == [utc(2023, 2, 6, 4)] * 3 + [None]
    assert faults(reading) == [("line 5", False)]


def test_file_with_few_columns_keeps_its_keys_when_its_kind_is_given():
    [record] = records(b"ID,Title\nE-1,A\n", kind="linear")
    assert (record.key, record.state) == ("linear::e-1", None) and "labels" in record.absent
