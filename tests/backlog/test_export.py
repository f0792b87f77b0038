"""`baton export`, and both commands against a real server."""

import csv
import io
import json
import os
import pty
import subprocess
from contextlib import closing, suppress

import pytest

from reviews.models import Issue
from tests.backlog.bringing import bring, comments, counts, day, everything, export, issue, problems, row, someone
from tests.cast import Team, ok
from tests.live import BATON, clean_environment
from tests.runner.team import Team as LiveTeam
from tracker.imports import exporting
from tracker.imports.records import Remark


def test_an_export_is_read_back_whole_and_never_twice(team, monkeypatch):
    monkeypatch.setattr(exporting, "ISSUES_AT_ONCE", 2)
    monkeypatch.setattr(exporting, "COMMENTS_AT_ONCE", 2)
    talk = [Remark(f"Old {number}", someone("Qa"), day(2)) for number in range(3)]
    old = row("PAY-1", state="done", closed_at=day(3), updated_at=day(3), comments=talk, labels=["é"])
    bring(team, old)
    first = issue(team, "PAY-1").id
    own = team.issue(status="backlog", description="語\u2028\n  text ", parentId=first, priority="low")
    team.issue(status="backlog", blockedByIssueIds=[own, first])
    ok(team.admin.say(own, "New"))
    ok(team.admin.edit(first, title="Edited here"))
    data, held, other = export(team), everything(team), Team()
    other.admin = other.member("admin")
    other.admin.person.email = team.admin.person.email = "boss@example.com"
    other.admin.person.save(), team.admin.person.save()
    assert b"boss@" not in export(team, by=team.member())
    data = export(team)

    report = bring(other, data)
    assert (counts(report), problems(report)) == ({"created": 3}, [])
    assert [each[2:] for each in everything(other)] == [each[2:] for each in held]
    assert {each["authorAgentId"] for each in comments(other, "PAY-1")} == {other.qa.id}
    for company, again in ((team, data), (other, data), (team, export(other)), (team, old), (other, old)):
        assert set(counts(bring(company, again))) == {"unchanged"}
    assert everything(team) == held


@pytest.mark.parametrize(
    "bad", [{"title": 7}, {"key": ""}, {"status": "open"}, {"labels": [1]}, {"createdAt": "2024-01-01"}, {"id": "x"}]
)
def test_a_bad_line_is_reported_by_its_place(team, bad):
    good = {"_type": "baton.issue", "key": "a", "title": "A"}
    report = bring(team, "\n".join(map(json.dumps, [good, good | {"key": "b"} | bad])).encode())
    assert counts(report) == {"created": 1, "skipped": 1}
    assert problems(report)[0].startswith("line 2: ") and next(iter(bad)) in problems(report)[0]


def test_text_stays_text_in_a_spreadsheet_and_comes_back(team):
    titles = ["=1+1", "+1", "-1", "@sum", "'=x", "'<b>", 'a "b", c', "'tis"]
    for title in titles:
        last = team.issue(title=title, description=f"\t{title}", labels=["=a", "b"])
    team.issue(parentId=last, blockedByIssueIds=[last])
    data = export(team, exporting.write_csv)
    *rows, child = csv.DictReader(io.StringIO(data.decode(), newline=""))
    assert [each["title"] for each in rows] == [f"'{title}" for title in titles[:5]] + titles[5:]
    assert (rows[0]["description"], rows[0]["labels"], rows[0]["assignee"]) == ("'\t=1+1", "'=a, b", "Dev")
    assert child["parent"] == child["blockedBy"] == team.row(last).identifier
    other = Team()
    bring(other, data)
    *back, child = Issue.objects.filter(company=other.company).order_by("number")
    assert [each.title for each in back] == titles and child.parent == back[-1]
    again = bring(team, data.replace(b"Dev", b"Qa"))
    assert counts(again) == {"unchanged": len(titles) + 1} and "even if edited" in problems(again)[0]


def test_the_commands(live_server_process, tmp_path):
    with closing(LiveTeam(live_server_process, tmp_path)) as team:
        company = team.company["id"]
    server, file = live_server_process, b"id;title;blocked by\n1;First;9\n2;;\n"
    env = clean_environment() | {"BATON_URL": server.url, "BATON_TOKEN": server.credentials["token"], "TERM": "xterm"}

    def baton(*words, stderr=subprocess.PIPE, **options):
        command = [*BATON, *words, "--company", company]
        return subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=stderr, timeout=60, **options)

    tried = baton("import", "-", "--dry-run", "--strict", input=file)
    assert (tried.returncode, b"1 created" in tried.stdout, b"line 3: Skipped." in tried.stderr) == (1, True, True)
    screen, terminal = pty.openpty()
    done = baton("import", "-", "--json", input=file, stderr=terminal)
    os.close(terminal)
    drawn = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
        while piece := reader.read(4096):
            drawn += piece
    report = json.loads(done.stdout)
    assert (done.returncode, report["created"], report["skipped"], b"100%" in drawn) == (0, 1, 1, True)
    assert [each["place"] for each in report["problems"]] == ["line 2", "line 3"]
    assert json.loads(baton("export").stdout)["title"] == "First"
    baton("export", "-o", tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_bytes().startswith(b'\xef\xbb\xbf"id","externalId"')
    unreadable = baton("import", "-", input=b"PK\x03\x04")
    assert (unreadable.returncode, b"workbook" in unreadable.stderr) == (1, True)
