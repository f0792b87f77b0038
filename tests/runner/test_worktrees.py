"""Where a plain `baton work --worktrees` starts its command."""

from contextlib import closing

import pytest

from tests.runner.team import script
from tests.team.project import Project
from tests.workspaces.repos import commit, git

COMMIT = "git add -A; git -c user.name=T -c user.email=t@example.com commit -qm Work"
SUBMIT = 'baton issue submit "$BATON_ISSUE" --revision "$(git rev-parse HEAD)"'
READ = 'cat price > "$OUT/$BATON_ISSUE"; baton issue approve "$BATON_ISSUE" Read'


@pytest.fixture
def project(live_server_process, tmp_path):
    with closing(Project(live_server_process, tmp_path)) as project:
        project.qa = project.agent("Qa")
        yield project


def work(project, agent, text, repo=None, **variables):
    words = "work", "--until-idle", "--max-attempts", "1", "--worktrees", repo or project.repo
    assert project.baton(*words, *script(text), agent=agent, env=variables) == 0, project.log


def test_a_reviewer_gets_the_revision_and_not_the_authors_desk(project):
    issue, start = project.issue(project.qa), project.git("rev-parse", "main")
    elsewhere = {"GIT_DIR": str(project.repo / ".git"), "GIT_INDEX_FILE": str(project.repo / ".git/index")}
    author = f'echo broken > "$(printenv PWD)/price"; {COMMIT}; echo mended > price; {SUBMIT}'
    work(project, project.dev, author, **elsewhere)
    work(project, project.qa, READ)
    assert project.note(issue) == "broken\n"
    assert (project.git("rev-parse", "main"), project.git("status", "--porcelain")) == (start, "")
    assert [each.name for each in project.worktrees.glob("[!.]*")] == [issue], "the reviewer's has gone"


@pytest.mark.slow
def test_on_another_clone_a_revision_is_fetched_or_nothing_starts(project):
    project.add_remote()
    other = project.clone("other")
    pushed, unpushed, unnamed = (project.issue(project.qa, title=title) for title in ("Push", "Keep", "Forget"))
    author = f"""echo $BATON_ISSUE > price; {COMMIT}
        case $BATON_ISSUE in {pushed}) git push -q origin HEAD;; {unnamed}) baton issue submit {unnamed}; exit;; esac
        {SUBMIT}"""
    work(project, project.dev, author)
    work(project, project.qa, READ, other)
    assert [project.note(each) for each in (pushed, unpushed, unnamed)] == [f"{pushed}\n", None, None]
    assert all("nothing was started" in project.waits_for(each) for each in (unpushed, unnamed))


@pytest.mark.slow
def test_work_starts_from_what_was_merged_and_closed_worktrees_go_if_that_loses_nothing(project):
    project.add_remote()
    clean, dirty, locked = (project.issue() for _ in range(3))
    work(project, project.dev, f"echo 2 > tax; [ $BATON_ISSUE = {dirty} ] || {{ {COMMIT}; }}; {SUBMIT}")
    project.git("worktree", "lock", project.worktrees / locked)
    commit(other := project.clone("other"), "price", "merged\n")
    git(other, "push", "-q")
    later = project.issue()
    work(project, project.dev, f'cat price > "$OUT/seen"; {SUBMIT}')
    assert project.note("seen") == "merged\n"
    assert sorted(each.name for each in project.worktrees.glob("[!.]*")) == [dirty, locked, later]
    assert project.git("show", f"baton/{clean}:tax") == "2"


@pytest.mark.slow
def test_flags_give_one_worker_a_duty(project):
    issue = project.issue(project.qa)
    (project.directory / "own.md").write_text("{{ issue.title }}: {{ agent.instructions }}")
    flags = "--prompt", project.directory / "own.md", "--instructions", "Be brief", "--wrapper", "env 'WHO=the wrapper'"
    command = "sh", "-c", 'cat > price; echo ", says $WHO" >> price'
    assert project.baton("work", "--does", "work", "--until-idle", *flags, *command, agent=project.dev) == 0
    assert project.git("show", f"{project.read(issue)['revision']}:price") == "A task: Be brief, says the wrapper"
    assert project.baton("work", "--does", "review", "--until-idle", "echo", "/approve", agent=project.qa) == 0
    assert project.status(issue) == "done"
    assert project.baton("work", "--preset", "codex", agent=project.dev) == 2 and "needs --does" in project.log
