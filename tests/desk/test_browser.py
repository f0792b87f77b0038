"""The desk in real Chromium, against a server on loopback."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cast import Team, ok, stage
from tests.database import require_program
from tests.desk.visitors import at
from tests.live import QUIET_CHROMIUM

pytestmark = pytest.mark.slow

PASSWORD = "a long enough password"
PHONE = {"viewport": {"width": 360, "height": 740}}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require_program(shutil.which("chromium") or "chromium")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright runs an event loop on this thread, which Django would take for asynchronous code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def team(browser, racing_team):
    return racing_team


@pytest.fixture
def visit(browser, team, live_server):
    """`visit(member, path)` logs in through the form. No page may raise an error, or break its security policy."""
    contexts, errors = [], []

    def visit(member, path="/admin/", **options):
        member.person.set_password(PASSWORD)
        member.person.save()
        contexts.append(browser.new_context(base_url=live_server.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.clock.install()
        page.goto(path)
        log_in(page, member)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not errors


def log_in(page, member):
    page.get_by_label("Username").fill(member.person.username)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Log in")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_logging_in_and_approving_on_a_phone(team, visit):
    issue = team.review(stage(team.admin), title="A" * 200, description="```\n" + "wide " * 80 + "\n```")
    page = visit(team.admin, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#waiting li a").click()
    page.get_by_label("Your comment").fill("Looks right")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    press(page, "Approve")
    expect(page.locator(".step.passed")).to_contain_text("1 of 1 approval")
    assert team.row(issue).status == "done"
    page.get_by_text("Menu").click()
    press(page, "Log out")
    page.goto("/admin/")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def test_requesting_changes(team, visit):
    issue = team.review(stage(team.admin))
    page = visit(team.admin, at("issue", issue))
    page.get_by_label("Your comment").fill("Add a **test**")
    press(page, "Request changes")
    expect(page.locator(".timeline .changes_requested strong")).to_have_text("test")
    expect(page.get_by_label("Your comment")).to_be_empty()
    assert (team.row(issue).status, team.decisions(issue)) == ("in_progress", ["changes_requested"])


def test_a_stale_tab_is_told_what_changed_and_decides_nothing(team, visit):
    issue = team.review(stage(team.admin), revision="first")
    page = visit(team.admin, at("issue", issue))
    page.get_by_label("Your comment").fill("I read the first revision")
    ok(team.dev.run().edit(issue, revision="second"))
    page.clock.fast_forward(6_000)
    expect(page.get_by_text("This issue has changed since you opened it")).to_be_visible()
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("restarted the review at second")
    expect(page.get_by_label("Your comment")).to_have_value("I read the first revision")
    assert team.decisions(issue) == []


def test_force_release_frees_the_lock_and_keeps_the_draft(team, visit):
    issue = team.review()
    run = team.qa.take(issue)
    page = visit(team.admin, at("issue", issue))
    expect(page.locator("#lock")).to_contain_text(run.id[:8])
    page.get_by_label("Your comment").fill("Half a thought")
    press(page, "Force-release")
    expect(page.locator(".timeline")).to_contain_text("forced the release of Qa's lock")
    expect(page.get_by_label("Your comment")).to_have_value("Half a thought")
    assert team.read(issue)["checkoutRunId"] is None


def test_a_reason_outlives_a_session_that_has_ended(team, visit):
    page = visit(team.admin, at("issue", team.review()))
    page.get_by_label("Your comment").fill("A long reason")
    page.context.clear_cookies(name="sessionid")
    press(page, "Approve")
    log_in(page, team.admin)
    expect(page.get_by_label("Your comment")).to_have_value("A long reason")


def test_a_viewer_reads_and_can_press_nothing(team, visit):
    issue = team.review()
    team.qa.take(issue)
    page = visit(team.member("viewer"), at("issue", issue))
    for name in ("Approve", "Request changes", "Comment", "Reassign", "Force-release", "Cancel run", "Pause agent"):
        expect(page.get_by_role("button", name=name)).to_be_disabled()
    expect(page.locator("#decision")).to_contain_text("A viewer changes nothing")


def test_a_second_company_sees_nothing_of_the_first(team, visit):
    issue, other = team.review(stage(team.admin), title="Ours"), Team()
    other.review(stage(other.admin), title="Theirs")
    page = visit(other.admin)
    expect(page.locator("#waiting li")).to_contain_text(["Theirs"])
    expect(page.locator("body")).not_to_contain_text("Ours")
    assert page.goto(at("issue", issue)).status == 404


def test_script_tags_stay_text(team, visit):
    script = "<script>alert(1)</script><img src=x onerror=alert(2)>"
    team.qa.agent.name = script
    team.qa.agent.save()
    team.review(stage(team.admin, team.qa), title=script, description=script)
    page = visit(team.admin, bypass_csp=True)  # so that it is the escaping that is tested
    page.get_by_role("link", name=script).click()
    page.get_by_label("Your comment").fill(f"</textarea>{script}")
    press(page, "Comment")
    for part in ("h1", ".timeline .comment", ".reading", ".pipeline"):
        expect(page.locator(part)).to_contain_text(script)
    expect(page.locator("main script, main img")).to_have_count(0)


def test_counts_stay_current_without_a_reload(team, visit):
    page = visit(team.admin)
    expect(page.locator("#charts")).to_contain_text("Open issues")
    team.review(stage(team.admin), title="Just in")
    page.clock.fast_forward(6_000)
    expect(page.locator("#waiting")).to_contain_text("Just in")
    expect(page.locator("#waiting-count")).to_have_text("1")
    expect(page).to_have_title("(1) Queue · Baton")


def test_stages_are_added_ordered_and_removed(team, visit):
    issue = team.issue(stage(team.qa))
    page = visit(team.admin, at("issue", issue, "policy"))
    rows, me = page.locator(".stage-fields:visible"), team.admin.person.username
    for names in (["Dev (agent)"], ["Qa (agent)", me]):
        page.get_by_role("button", name="Add a stage").click()
        for name in names:
            page.locator(".stage-fields").last.get_by_text(name).click()
    rows.last.get_by_text("Move up").click()
    rows.first.get_by_text("Remove").click()
    press(page, "Save")
    stages = team.read(issue)["executionPolicy"]["stages"]
    seats = [[seat["agentId"] or seat["userId"] for seat in each["participants"]] for each in stages]
    assert seats == [[team.qa.id, team.admin.id], [team.dev.id]]


def test_reading_a_diff_on_a_phone_and_remarking_on_a_line(team, visit):
    issue = team.review(stage(team.admin), revision="r1")
    lines = "".join(f"+value_{n} = '{'wide ' * 40}'\n" for n in range(500))
    diff = f"diff --git a/big.py b/big.py\n--- a/big.py\n+++ b/big.py\n@@ -0,0 +1,500 @@\n{lines}"
    ok(team.dev.run().send("PUT", f"/issues/{issue}/changes/r1", {"paths": ["big.py"], "diff": diff}))
    page = visit(team.admin, at("issue", issue), **PHONE)
    page.get_by_text("big.py").click()
    page.get_by_text("value_2 =").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    page.get_by_label("Your finding").fill("Too wide")
    press(page, "Add the finding")
    (finding,) = team.admin.get(f"/issues/{issue}/findings")
    assert (finding["path"], finding["line"], finding["blocking"]) == ("big.py", 3, True)


def test_answering_with_a_suggested_option_and_watching_a_log(team, visit):
    run = team.dev.take(issue := team.issue())
    ok(run.ask(issue, options=["Half up " * 20, "To even"]))
    page = visit(team.admin, **PHONE)
    page.locator("#needing li a").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".question").bounding_box()["y"] < page.locator("#decision").bounding_box()["y"]
    press(page, "To even")
    assert team.wait(issue) == ("offered", team.dev.id)
    page.goto(at("run", run.id))
    ok(run.post(f"{run.url}/log", content="line\n" * 200 + "<b>last</b>"))
    expect(page.locator("#log pre")).to_contain_text("<b>last</b>")
