"""An author under `baton up`: its prompt, its branch, and what is submitted for it."""

import pytest

from tests.team.project import WRITE, result
from tests.workspaces.repos import commit, git

pytestmark = pytest.mark.slow


def test_work_goes_through_every_stage_and_each_is_told_why_it_came_back(project):
    writer = """cat > "$OUT/prompt"; cmp "$OUT/prompt" "$BATON_PROMPT_FILE" || exit 1
        if [ -e price.2 ]; then cp price tax
        elif grep -q "Drop the TODO" "$OUT/prompt"; then echo 2 > price; touch price.2
        elif grep -q "is not 2" "$OUT/prompt"; then printf '2\\nTODO\\n' > price
        else echo 3 > price; fi"""
    finding = result(outcome="changes_requested", findings=[{"path": "price", "line": 2, "body": "Drop the TODO"}])
    reader = f'cat > "$OUT/$BATON_ISSUE"; if grep -q TODO price; then {finding} else echo /approve; fi'
    tests = "grep -q 2 price || { echo /approve; echo price is not 2; exit 1; }"
    project.set_up("tests", "reader", "admin", "lander", writer=writer, tests=tests, reader=reader)
    first = project.file("--amend é $(touch stray)\nApproved-by: nobody")
    second = project.file(blockedByIssueIds=[project.read(first)["id"]])
    project.up()
    assert project.outcomes(first) == ["changes_requested", "approved", "changes_requested", "approved", "approved"]
    assert "since your last review" in project.note(first) and "-TODO" in project.note(first)
    assert project.get(f"/issues/{first}/changes")[-1]["reportedBy"] == "reviewer"
    assert f"{first} needs a person" in project.log and "no sandbox" in project.log
    assert project.git("rev-list", "--count", "main") == "1"

    project.approve(first)
    project.up(env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert (project.status(first), project.git("status", "--porcelain")) == ("done", "")
    assert project.git("log", "-1", "--format=%(trailers)", "main").splitlines() == [
        f"Baton-Issue: {first}",
        f"Baton-Revision: {project.read(first)['revision']}",
        *(f"Approved-by: {name}" for name in ("tests", "reader", "admin")),
    ]
    assert project.git("show", f"{project.read(second)['revision']}:tax") == "2", "it started from the merge"
    assert sorted(each.name for each in project.worktrees.iterdir()) == [".baton", second]


def test_a_question_usage_and_no_keys(project):
    ask = result(question="Which currency?", usage={"model": "m", "inputTokens": 70, "costUsd": 0.25})
    writer = f'env > "$OUT/env"; if grep -q Euros; then {WRITE}; else {ask} fi'
    project.set_up("admin", writer=(writer, "budget = 0.2", 'env = { OWN = "kept" }'))
    issue = project.file()
    secrets = {"SPARE": project.dev["key"], "BATON_SECRET_KEY": "of-the-server"}
    project.up(env=secrets)
    keys = [file.read_text().strip() for file in project.directory.glob("state/baton/keys/*/*/*")]
    assert "OWN=kept" in project.note("env")
    assert not [
        each for each in (*keys, *secrets.values(), project.server.credentials["token"]) if each in project.note("env")
    ]
    assert project.get(f"/issues/{issue}/runs")[0]["usage"]["costUsd"] == 0.25

    project.post(f"/questions/{project.get(f'/issues/{issue}/questions')[0]['id']}/answer", body="Euros")
    assert "Euros" in project.admin("prompt", issue)
    project.up()
    assert project.waits_for(issue).startswith("over_budget")
    project.describe("admin", writer=writer)
    project.up()
    assert project.status(issue) == "in_review"


def test_nothing_is_submitted_unless_the_command_succeeds_with_a_change(project):
    writer = f"""case $(cat) in
        *Idle*) ;;
        *Fails*) {WRITE}; exit 3 ;;
        *Garbles*) {WRITE}; echo '{{' > "$BATON_RESULT_FILE" ;;
        *"Remove its .git"*) rm -rf lib/.git ;;
        *Nests*) git init -q lib; cd lib; echo x > x; git add x; git -c user.name=T -c user.email=t commit -qm x ;;
        *Stubborn*) {WRITE} ;;
        *Itself*) {WRITE}; baton issue submit "$BATON_ISSUE" --revision own ;;
        *Wanders*) git switch -q spare; {WRITE} ;;
        esac"""
    project.set_up("admin", writer=writer, attempts=2)
    project.git("branch", "spare")
    nests = project.file("Nests")
    idle, fails, garbles, stubborn, itself, wanders = map(
        project.file, ["Idle", "Fails", "Garbles", "Stubborn", "Itself", "Wanders"]
    )
    project.up()
    project.post(f"/issues/{stubborn}/decisions", outcome="changes_requested", comment="Again")
    project.up()
    said = {idle: "changed nothing", fails: "Exit status 3", garbles: "Invalid JSON", stubborn: "changed nothing"}
    for issue, words in said.items():
        assert project.status(issue) == "blocked" and words in project.waits_for(issue)
    assert project.git("show", f"{project.read(nests)['revision']}:lib/x") == "x"
    assert project.read(itself)["revision"] == "own"
    assert project.git("rev-parse", "spare", f"baton/{wanders}").split() == [
        project.git("rev-parse", "main"),
        project.read(wanders)["revision"],
    ]


def test_a_conflict_comes_back_merged_and_no_marker_is_submitted(project):
    writer = """cat > "$OUT/prompt"
        if ! grep -q '<<<<' price; then echo 2 > price
        elif grep -q "Conflict markers are left" "$OUT/prompt"; then echo 5 > price
        else git -c user.name=T -c user.email=t@example.com commit -qam "Left as it is"; fi"""
    project.set_up("admin", "lander", writer=writer, attempts=2)
    issue = project.file()
    project.up()
    commit(project.repo, "price", "3\n")
    project.approve(issue)
    project.up()
    assert project.outcomes(issue) == ["approved", "changes_requested"]
    assert "Conflicts to resolve" in project.note("prompt") and "It conflicts with the base" in project.note("prompt")
    assert project.read(issue)["executionState"]["currentStageType"] == "approval", "the resolution is reviewed"
    project.approve(issue)
    project.up()
    assert (project.repo / "price").read_text() == "5\n"


def test_a_conflict_with_no_markers_is_not_settled_by_doing_nothing(project):
    writer = 'case $(cat) in *"are not settled"*) rm price;; *"Conflicts to resolve"*) ;; *) rm price; touch tax;; esac'
    project.set_up("admin", "lander", writer=writer, attempts=2)
    issue = project.file()
    project.up()
    commit(project.repo, "price", "3\n")
    project.approve(issue)
    project.up()
    assert "The conflicts in price are not settled" in project.log
    assert project.git("ls-tree", "--name-only", project.read(issue)["revision"]) == "tax"


def test_other_machines_run_parts_of_the_team_with_their_keys_alone(project):
    project.add_remote()
    git(project.remote, "branch", "baton", "main")
    reader = 'ls > "$OUT/seen"; if [ -e more ]; then echo /approve; else echo /request-changes More.; fi'
    project.set_up("reader", "lander", writer=f"if grep -q More; then touch more; else {WRITE}; fi", reader=reader)
    keys = {file.name: file.read_text().strip() for file in project.directory.glob("state/baton/keys/*/*/*")}
    issue, start = project.file(), project.git("rev-parse", "main")

    def up_on(machine, *names):
        home = project.directory / machine
        alone = {"key": ",".join(keys[name] for name in names)}
        state = {"XDG_STATE_HOME": f"{home}.state"}
        project.up(*names, cwd=home if home.exists() else project.clone(machine), agent=alone, env=state)

    project.clone("second"), project.clone("third")
    up_on("first", "writer")
    up_on("second", "reader")
    assert project.note("seen").split() == [issue, "price"]
    git(project.directory / "first", "switch", "-qc", "by-hand", f"baton/{issue}")
    commit(project.directory / "first", "by hand", "A person's commit\n")
    git(project.directory / "first", "push", "-q", "origin", f"HEAD:baton-{issue}")
    up_on("third", "writer", "reader", "lander")
    assert git(project.remote, "ls-tree", "--name-only", "main").splitlines() == [issue, "by hand", "more", "price"]
    assert (project.status(issue), project.git("rev-parse", "main")) == ("done", start)
    said = project.admin("up", "lander", status=1, BATON_TOKEN="", XDG_STATE_HOME=str(project.directory / "empty"))
    assert "There is no key for lander" in said
