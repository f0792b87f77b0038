"""Questions, stuck issues and logs at the desk."""

from tests.cast import ok
from tests.desk.visitors import Visitor, at

MARKUP = "<script>alert(1)</script>"


def test_a_question_is_in_the_queue_and_is_answered_on_the_issues_page(team, admin):
    issue = team.issue()
    question = ok(team.dev.take(issue).ask(issue, f"Which {MARKUP}?", options=[f'"{MARKUP}', "That"]))["id"]
    queue, page = admin.open("/admin/"), admin.open(at("issue", issue))
    assert "(1) Queue" in queue and f"A question waits for an answer: Which {MARKUP}?" in queue
    assert "Dev asks" in page and MARKUP not in queue.html + page.html

    answering = at("issue", issue, "answer")
    assert Visitor(team.member("viewer")).post(answering, question=question, body="This").status == 403
    assert "Write an answer" in admin.post(answering, question=question)
    assert "Your answer is sent" in admin.post(answering, question=question, option="That", body="As before")
    late = admin.post(answering, question=question, body="No, this")
    assert (late.status, late.fields["body"]) == (409, "No, this")
    assert team.admin.get(f"/issues/{issue}/questions")[0]["answer"] == "That\n\nAs before"


def test_failed_issues_show_their_last_lines_and_are_retried_one_by_one_or_all(team, admin):
    issues = [team.issue() for _ in range(3)]
    for _ in issues:
        team.dev.fail(f"invalid API key {MARKUP}")
    page = admin.open(at("issue", issues[0]))
    assert "Its agent kept failing at it" in page and f"invalid API key {MARKUP}" in page and MARKUP not in page.html
    assert "Retried: it is on offer" in admin.open(at("issue", issues[0], "retry")).send()
    assert "Retry all that agents failed at" in admin.open("/admin/")
    assert "0 of 0" in Visitor(team.member()).post(at("issue", "retry"))
    assert "2 of 2 are on offer again" in admin.post(at("issue", "retry"))
    assert {team.wait(issue) for issue in issues} == {("offered", team.dev.id)}


def test_a_runs_page_shows_the_end_of_its_log_as_text_and_links_to_all_of_it(team, admin):
    run = team.dev.take(issue := team.issue())
    ok(run.post(f"{run.url}/log", content=f"first\n{'.' * 60_000}\n\x1b[1m{MARKUP}"))
    assert at("run", run.id) in admin.open(at("issue", issue)).html
    page, whole = admin.open(at("run", run.id)), admin.open(at("run", run.id, "log"))
    assert f". {MARKUP}" in page and MARKUP not in page.html and "first" not in page
    assert whole.html.startswith("first\n") and whole.response["Content-Type"].startswith("text/plain")
