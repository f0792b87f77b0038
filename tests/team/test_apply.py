"""`baton apply`."""

import stat

import pytest

from tests.workspaces.repos import make_repository


def test_it_says_what_it_does_and_keeps_keys_outside_the_repository(project):
    project.describe("reader", "admin", writer=("true", "budget = 5"))
    before = project.get(f"{project.path}/agents")
    assert "Add the agent writer." in project.admin("apply", "--dry-run")
    assert project.get(f"{project.path}/agents") == before and not list(project.directory.glob("state/baton/keys"))

    assert "Set the default policy" in project.admin("apply")
    (key,) = project.directory.glob("state/baton/keys/*/*/writer")
    with project.server.client(key.read_text().strip()) as writer:
        me = writer.get("/agents/me").json()
    assert (me["dailyBudgetUsd"], stat.S_IMODE(key.stat().st_mode)) == (5, 0o600)
    assert project.git("status", "--porcelain", "--ignored") == "!! baton.toml"

    project.describe("reader", "admin")
    keys = f"/agents/{me['id']}/keys"
    with project.server.client() as admin:
        admin.delete(f"{keys}/{project.get(keys)[0]['id']}").raise_for_status()
    changes = [line.partition(",")[0] for line in project.admin("apply").splitlines()]
    assert changes == ["Change the budget of writer.", "Make a key for each of writer", "Applied."]
    assert project.admin("apply") == "Nothing to change.\n"


def test_a_second_repository_does_not_take_the_companys_issues(project):
    project.add_remote()
    project.set_up("admin")
    assert project.admin("apply", cwd=project.clone("clone")) == "Nothing to change.\n"
    other = make_repository(project.directory / "other")
    for words in ["apply"], ["up", "writer"]:
        (other / "baton.toml").write_text('[agents.writer]\ndoes = "work"\ncommand = ["true"]\n')
        assert f"are for the repository in {project.repo}" in project.admin(*words, cwd=other, status=1)


@pytest.mark.parametrize(
    ("stages", "more", "said"),
    [
        (['{ type = "review", by = ["wirter"] }'], "", "line 9, policy.stages[1].by[1]: Nobody in this company"),
        (['{ type = "merge" }', "admin"], "", "line 9, policy.stages[1]: Stage 1 must be the last"),
        (["admin"], "rounds = 99", "line 10, policy.rounds: Ensure this value is less than or equal to 50"),
        (
            ["admin"],
            '[[rules]]\nstages = [{ type = "approval", by = ["admin"] }]\npaths = [\n"a",\n"./b"]',
            "line 14, rules[1].paths[2]: The pattern './b'",
        ),
    ],
    ids=["name", "order", "number", "pattern"],
)
def test_what_the_server_refuses_is_named_by_its_line_and_changes_nothing(project, stages, more, said):
    before = project.get(project.path), project.get(f"{project.path}/agents")
    project.describe(*stages, more=more)
    assert said in project.admin("apply", status=1)
    assert (project.get(project.path), project.get(f"{project.path}/agents")) == before
