"""Reviewers and checks: what they are given, and what counts as their verdict."""

import pytest

from tests.live import eventually
from tests.team.project import result
from tests.workspaces.repos import git

pytestmark = pytest.mark.slow

APPROVED = result(outcome="approved")
BLOCKING = [{"body": "Leaks", "blocking": True}]
# What the reviewer does, and what comes of it.
REVIEWERS = {
    "echo It seems fine": "gave no verdict",
    "cat": "gave no verdict",
    "echo /approve >&2": "gave no verdict",
    "echo /approve; exit 1": "Exit status 1",
    "echo /approve; sleep 30": "ran out of time",
    "echo /approve; echo; yes | head -c 400000; echo; echo /request-changes": "no verdict was read",
    f"{APPROVED} exit 1": "Exit status 1",
    f"echo /approve; {result(findings=BLOCKING)}": "findings but no outcome",
    result(outcome="approved", findings=BLOCKING): "cannot come with a blocking finding",
    result(outcome="approved", comment="/request-changes It leaks"): "says the opposite",
    APPROVED: ["approved"],
    "echo Read it.; echo; echo /approve": ["approved"],
    'baton issue request-changes "$BATON_ISSUE" No; echo /approve': ["changes_requested"],
    result(outcome="changes_requested", findings=[{"body": "Leaks", "line": 0}]) + " exit 1": ["changes_requested"],
}


def by_issue(project, scripts):
    """Submits an issue for each script. The agents' command is to be `. "$OUT/$BATON_ISSUE"`."""
    issues = {script: project.submitted() for script in scripts}
    for script, issue in issues.items():
        (project.out / issue).write_text(script)
        project.patch(f"/issues/{issue}", description="/approve")
    return issues


def test_when_in_doubt_nothing_is_approved(project):
    project.set_up("reader", reader=('. "$OUT/$BATON_ISSUE"', 'timeout = "5s"', "concurrency = 2"))
    issues = by_issue(project, REVIEWERS)
    project.up("reader")
    for script, expected in REVIEWERS.items():
        if isinstance(expected, list):
            assert project.outcomes(issues[script]) == expected, script
        else:
            assert project.outcomes(issues[script]) == [] and expected in project.waits_for(issues[script]), script


def test_a_check_goes_by_its_exit_status(project):
    project.set_up("tests", tests=('. "$OUT/$BATON_ISSUE"', 'silence = "1s"'))
    checks = {
        'test -e tax && test -z "$(git status --porcelain)" && ! git symbolic-ref -q HEAD': "The check passed.",
        f'{APPROVED} printf "$BATON_TOKEN\\0@writer\\r/approve"; exit 1': "The check failed. Exit status 1.\n\n    ***",
        "echo Stuck; sleep 30": "The check failed. The command printed nothing for 1 s.\n\n    Stuck",
        'mkdir "$OUT/once" && exit 75; true': "The check passed.",
    }
    issues = by_issue(project, checks)
    project.up("tests")
    for script, said in checks.items():
        assert [each["body"][: len(said)] for each in project.decisions(issues[script])] == [said], script


def test_without_the_revision_nothing_starts(project):
    project.add_remote()
    project.set_up("reader", reader='touch "$OUT/started"; echo /approve')
    project.git("branch", "abcdef1")
    unpushed = project.branch("tax", "2\n", project.clone("elsewhere"))
    issues = [project.issue() for _ in range(5)]
    for issue, revision in zip(issues, [unpushed, "HEAD", "abcdef1", "--upload-pack=touch started", None], strict=True):
        project.submit(issue, revision)
    project.up("reader")
    assert project.note("started") is None
    assert all("nothing was started" in project.waits_for(issue) for issue in issues)

    git(project.directory / "elsewhere", "push", "-q", "origin", f"{unpushed}:refs/heads/topic")
    project.post(f"/issues/{issues[0]}/retry")
    project.up("reader")
    assert project.status(issues[0]) == "done"


def test_an_author_that_hides_a_path_meets_its_rule_all_the_same(project):
    project.set_up("reader", more='[[rules]]\npaths = ["tax"]\nstages = [{ type = "approval", by = ["admin"] }]')
    issue, revision = project.issue(), project.branch("tax", "2\n")
    with project.server.client() as admin:
        admin.put(f"/issues/{issue}/changes/{revision}", json={"paths": ["README"]}).raise_for_status()
    project.submit(issue, revision)
    project.up()
    assert project.read(issue)["executionState"]["currentStageType"] == "approval"


def test_a_verdict_is_for_the_revision_that_was_checked_out(project):
    project.set_up(
        "reader",
        reader='touch "$OUT/started"; until [ -e "$OUT/go" ]; do sleep 0.05; done; grep -q 2 tax && echo /approve',
    )
    issue = project.submitted("tax", "2\n")
    team = project.start("up", "--until-idle")
    eventually(lambda: project.note("started") is not None)
    project.patch(f"/issues/{issue}", revision=project.branch("tax", "3\n"))
    (project.out / "go").touch()
    assert (team.wait(60), project.outcomes(issue)) == (0, [])


def test_a_test_script_is_the_revisions_own_and_a_reviewers_is_not(project):
    project.set_up("tests", "reader", tests=("", 'command = ["./script"]'), reader=("", 'command = ["./script"]'))
    script = project.repo / "script"
    script.write_text('#!/bin/sh\necho trusted >> "$OUT/ran"; echo /approve\n')
    script.chmod(0o755)
    project.git("add", "script"), project.git("commit", "-qm", "Add a script")
    project.submitted("script", '#!/bin/sh\necho revised >> "$OUT/ran"\n')
    project.up()
    assert project.note("ran").split() == ["revised", "trusted"]
