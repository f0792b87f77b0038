"""The change, findings, checks and rules in the desk."""

import difflib
import random
import re
from html import unescape

import pytest

from tests.cast import ok, stage
from tests.desk.visitors import Visitor, at
from tests.webhooks.senders import A, B
from tracker.admin.changes.files import files_of
from tracker.admin.changes.since import files_since

CHECK, MERGE = {"type": "check", "checks": ["unit (3.11, linux)"]}, {"type": "merge"}


def diff_of(path, old, new):
    lines = difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
    text = "".join(f"{line}\n" for line in lines)
    return text and f"diff --git a/{path} b/{path}\n{text}"


def report(team, issue, diff, revision=A, paths=None, **more):
    body = {"paths": paths or [file.path for file in files_of(diff)], "diff": diff} | more
    ok(team.dev.run().send("PUT", f"/issues/{issue}/changes/{revision}", body))


def shown(page, kind):
    found = re.findall(f'<div class="{kind}">.*?<code>(.*?)</code>', page.html)
    return [unescape(re.sub("<.*?>", "", line)) for line in found]


def links(page, words):
    return [unescape(url) for url in re.findall(f'href="([^"]*)">{words}', page.html)]


def test_the_diff_is_coloured_and_stays_text(team, admin):
    issue = team.review(stage(team.admin), revision=A)
    report(team, issue, diff_of("<b>.py", ["old"], ["def new():", "    return '<script>\u202e'"]))
    page = admin.open(at("issue", issue))
    assert shown(page, "added") == ["def new():", "    return '<script>U+202E'"] and shown(page, "removed") == ["old"]
    assert '<span class="k">def</span>' in page.html and "<script>" not in page.html and "&lt;b&gt;.py" in page.html
    assert "author's own account" in page and "is cut" not in page


def test_a_large_file_is_folded_and_comes_in_parts(team, admin):
    issue, lines = team.review(stage(team.admin), revision=A), [f"line {n}" for n in range(2_000)]
    report(team, issue, diff_of("big.txt", [], lines) + diff_of("small.txt", [], ["small"]))
    page, seen = admin.open(at("issue", issue)), []
    assert shown(page, "added") == ["small"]
    (first,) = more = links(page, "Show more")
    while more:
        page = admin.open(more[0])
        seen, more = seen + shown(page, "added"), links(page, "Show more")
    assert seen == lines
    report(team, issue, diff_of("other.txt", [], lines))
    assert "reported again" in admin.open(first)


@pytest.mark.parametrize("how", [{"cut": True}, {"paths": ["a.py", "unseen.py"]}])
def test_a_cut_diff_says_so(team, admin, how):
    issue = team.review(stage(team.admin), revision=A)
    report(team, issue, diff_of("a.py", [], ["one", "two", "three"]).removesuffix("+three\n"), **how)
    page = admin.open(at("issue", issue))
    assert "This diff is cut" in page and shown(page, "added") == ["one", "two"]


@pytest.mark.parametrize(
    "diff",
    [
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y\n+hidden\n",
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y\nhidden\n",
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n+hidden\n",
        "hidden",
    ],
)
def test_what_cannot_be_parsed_is_shown_as_it_is(diff):
    assert any("hidden" in row.text for file in files_of(diff) for row in file.rows(0, 99))


def test_a_diff_reads_the_same_however_it_was_saved():
    clean = diff_of("é x.py", ["a"], ["b"])
    quoted = re.sub("([ab])/é x.py", r'"\1/\\303\\251 x.py"', clean)
    for text in (
        "\ufeff" + clean,
        clean.replace("\n", "\r\n"),
        clean.rstrip(),
        clean + "\n\n",
        clean.partition("\n")[2],
        quoted,
    ):
        assert [(file.path, file.rows(0, 9)) for file in files_of(text)] == [("é x.py", files_of(clean)[0].rows(0, 9))]


def test_a_name_with_a_space_is_not_taken_for_two():
    assert [file.path for file in files_of(diff_of("a b/c.txt", ["x"], ["y"]))] == ["a b/c.txt"]


def test_only_what_changed_since_this_readers_last_decision(team, admin):
    issue, lines = team.review(stage(team.admin), revision=A), [f"line {n}" for n in range(50)]
    same = diff_of("same.py", [], ["same"])
    report(team, issue, diff_of("new.py", [], lines) + same + diff_of("undone.py", ["kept"], ["tried"]))
    ok(team.admin.reject(issue)), ok(team.dev.run().submit(issue, revision=B))
    report(team, issue, diff_of("new.py", [], [*lines[:30], "mended", *lines[31:]]) + same, B)
    assert not links(Visitor(team.member()).open(at("issue", issue)), "Only since")
    page = admin.open(links(admin.open(at("issue", issue)), "Only since")[0])
    assert (shown(page, "removed"), shown(page, "added")) == (["line 30", "tried"], ["mended", "kept"])
    assert "same.py" not in page and "line=31" in page.html


@pytest.mark.parametrize("seed", range(4))
def test_the_comparison_of_two_diffs_is_that_of_their_results(seed):
    chance = random.Random(seed)

    def edited(lines, mark):
        lines = list(lines)
        for n in range(chance.randrange(4)):
            place = chance.randrange(len(lines) + 1)
            lines[place : place + chance.randrange(3)] = [f"{mark} {n} {k}" for k in range(chance.randrange(3))]
        return lines

    for _ in range(100):
        base = [f"base {n}" for n in range(chance.randrange(60))]
        then = edited(base, "then")
        now = edited(chance.choice([base, then]), "now")
        files = files_since(
            files_of(diff_of("a", base, then)), files_of(diff_of("a", base, now)), ["a"] * (now != base)
        )
        rows = [row for file in files for row in file.rows(0, 999)]
        assert {row.text for row in rows if row.kind == "added"} == set(now) - set(then)
        assert {row.text for row in rows if row.kind == "removed"} == set(then) - set(now)
        assert all(now[row.new - 1] == row.text for row in rows if row.new)


def test_a_finding_is_raised_on_a_line_and_answered(team, admin):
    issue = team.review(stage(team.admin), revision=A)
    report(team, issue, diff_of("a.py", ["old"], ["new"]))
    on_old_line, _ = links(admin.open(at("issue", issue)), "1</a>")
    page = admin.open(on_old_line).send(body="Keep *this*", blocking="on")
    assert page.html.count("Keep <em>this</em>") == 2  # in the list, and under its line
    admin.open(links(page, "Reply")[0]).send(body="Or not")
    (finding,) = team.admin.get(f"/issues/{issue}/findings")
    assert [finding[name] for name in ("path", "line", "side", "blocking")] == ["a.py", 1, "old", True]
    assert finding["replies"][0]["body"] == "Or not"

    stale = admin.open(on_old_line)
    ok(team.dev.run().edit(issue, revision=B))
    refused = stale.send(body="Too late")
    assert (refused.status, refused.fields["body"]) == (409, "Too late")


def test_the_pipeline_shows_what_a_stage_waits_for(team, admin):
    issue = team.review(CHECK, MERGE, revision=A)
    page = admin.open(at("issue", issue))
    assert "unit (3.11, linux) no result yet" in page and "Waiting for the check" in page
    assert [name for name in ("approve", "request_changes", "override_pass") if page.buttons[name]] == ["override_pass"]
    page = page.send(do="override_pass", text="CI is down")
    assert "A person merges it" in page and (page.buttons["approve"], page.buttons["request_changes"]) == (False, True)


def test_the_policy_form_takes_checks_and_merges_and_keeps_them(team, admin):
    issue = team.issue(stage(team.qa), stage(team.qa))
    first = {"type": "check", "checks": " unit (3.11, linux)\r\n\r\nlint", "auto": "on", "participants": None}
    last = {"type": "merge", "auto": "on", "method": "squash", "checks": "left over", "participants": None}
    fields = {f"stage-{n}-{name}": value for n, row in enumerate([first, last]) for name, value in row.items()}
    assert "are saved" in admin.open(at("issue", issue, "policy")).send(**fields)
    check, merge = team.read(issue)["executionPolicy"]["stages"]
    assert (check["checks"], merge["auto"], merge["method"]) == (["unit (3.11, linux)", "lint"], True, "squash")
    assert "Nothing was changed" in admin.open(at("issue", issue, "policy")).send()


def test_a_rule_is_added_explained_edited_and_removed(team, admin):
    company, row = (
        team.company.id,
        {"type": "review", "participants": f"agent:{team.qa.id}", "approvals_needed": 1, "unit": 1},
    )
    fields = {f"stage-0-{name}": value for name, value in row.items()} | {"stage-TOTAL_FORMS": 1}
    page = admin.open(at("company", company, "rule")).send(
        name="Money", labels="pay, ", paths="# why\r\npay/**", **fields
    )
    assert "Money pay pay/** review: Qa" in page
    issue = team.issue()
    admin.open(at("issue", issue, "change")).send(labels="Pay, ui")
    ok(team.dev.run().submit(issue))
    assert "Added by the rule “Money”, because of the label pay." in admin.open(at("issue", issue))
    assert team.row(issue).identifier in admin.open(f"{at('issue')}?q=label:UI")

    stale = admin.open(links(page, "Remove")[0])
    assert "cash" in admin.open(links(page, "Edit</a> ·")[0]).send(labels="cash")
    assert stale.send().status == 409
    assert Visitor(team.member()).open(at("company", company, "rule-0")).status == 403
    admin.open(at("company", company, "remove-rule-0")).send()
    assert (team.admin.get(team.url)["reviewRules"], admin.open(at("company", company, "rule-0")).status) == ([], 404)
