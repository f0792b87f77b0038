"""Reading baton.toml, and writing a first one."""

import os
import shutil

import pytest
from click.testing import CliRunner

from tests.workspaces.repos import commit, git, make_repository
from tracker.cli.main import main
from tracker.client.errors import ClientError
from tracker.duties.pull_requests import repository_in
from tracker.team import file

TEXT = '''\
# Notre équipe
[agents.dev]
does = "work"
instructions = """
timeout = "not a key"
"""
command = [
  "sh", "dev.sh",
]
timeout = "30m"
budget = 2.5

[policy]
stages = [
  { type = "review", by = ["admin"] },
  { type = "approval", by = [
    "admin",
    "other",
  ] },
]

[[rules]]
paths = ["a/**"]
stages = [{ type = "approval", by = ["admin"] }]

[[rules]]
labels = ["money"]
stages = [{ type = "review", by = ["lead"] }]
'''


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "baton.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return file.read(tmp_path / "baton.toml")

    return read


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('timeout = "30m"', 'timeout = "soon"', "line 10, agents.dev.timeout: 'soon' is not a length of time"),
        (
            'timeout = "30m"',
            'timout = "30m"',
            "line 10, agents.dev.timout: There is no such key. Did you mean timeout?",
        ),
        ('timeout = "30m"', 'base = "main"', "line 10, agents.dev.base: This key belongs in another table"),
        ('timeout = "30m"', "concurrency = true", "line 10, agents.dev.concurrency: Input should be a valid integer"),
        ('timeout = "30m"', 'wrapper = "bwrap x"', "line 10, agents.dev.wrapper: Write a list"),
        ('timeout = "30m"', 'preset = "codex"', "line 7, agents.dev.command: Give a preset or a command, not both"),
        ('timeout = "30m"', "skip_permissions = true", "line 10, agents.dev.skip_permissions: Only a preset takes"),
        ('timeout = "30m"', 'prompt = "gone.md"', "line 10, agents.dev.prompt: Cannot read"),
        (
            'timeout = "30m"',
            "timeout = “30m”",
            "line 10: This is not TOML. Invalid value. The line has the character U+201C",
        ),
        ('does = "work"', 'does = "write"', "line 3, agents.dev.does: Input should be 'work', 'review', 'check' or"),
        ('does = "work"', "", "line 2, agents.dev.does: It is missing"),
        ('"dev.sh"', '"a\\u0000"', "line 8, agents.dev.command[2]: It holds a NUL"),
        ("2.5", "-1", "line 11, agents.dev.budget: Write US dollars a day"),
        ("2.5", "nan", "line 11, agents.dev.budget: Write US dollars a day"),
        ('"other"', '"Dev"', 'line 18, policy.stages[2].by[2]: dev has does = "work", and this stage needs'),
        ('"review", by = ["lead"]', '"reveiw"', "line 28, rules[2].stages[1].type: Input should be"),
        ("[policy]", '[agents.DEV]\ndoes = "merge"\n[policy]', "line 13, agents.DEV: There is an agent dev already"),
        ("[policy]", '[agents.qa]\ndoes = "review"\n[policy]', "line 14, agents.qa.does: It needs a preset or a"),
        ("[policy]", '[agents.qa]\ndoes = "review"\npreset = "cdex"\n[policy]', "line 15, agents.qa.preset: There is"),
        ("[policy]", '[agents.qa]\ndoes = "work"\npreset = "codex"\nbudget = 5\n[policy]', "line 16, agents.qa.budget"),
        ("[policy]", '[repository]\nremote = "--upload-pack=x"\n[policy]', "line 14, repository.remote"),
        ("[policy]", "x = " + "[" * 5000, "nested too deeply"),
        ("[policy]", "#" * 100_000, "larger than 100,000 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_by_line_and_key(read, old, new, said):
    with pytest.raises(ClientError) as error:
        read(TEXT.replace(old, new))
    assert said in error.value.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    assert read(TEXT.replace("\n", "\r\n").encode(encoding)).team == read(TEXT).team


def test_another_encoding_is_named(read):
    with pytest.raises(ClientError, match="line 1: It is not UTF-8"):
        read(TEXT.encode("cp1252"))


@pytest.mark.parametrize(
    ("written", "budget"),
    [
        ("20", {"dailyBudgetUsd": 20}),
        ('"$0.5"', {"dailyBudgetUsd": 0.5}),
        ('"1.5M tokens"', {"dailyBudgetTokens": 1_500_000}),
    ],
)
def test_a_budget_is_in_dollars_or_tokens(read, written, budget):
    assert read(TEXT.replace("2.5", written)).team.agents["dev"].budget == budget


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://user:secret@forge.example/acme/shop.git", "acme/shop"),
        ("ssh://git@forge.example:2222/acme/group/shop/", "acme/group/shop"),
        ("git@forge.example:acme/shop.js.git", "acme/shop.js"),
        ("/srv/acme/shop.git", None),
        ("file:///srv/acme/shop.git", None),
        ("../acme/shop", None),
    ],
)
def test_the_repository_on_the_forge_is_read_from_the_remote(address, name):
    assert repository_in(address) == name


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Runs `baton init` in `init.repo`, on a machine that has git and these programs."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))

    def init(*names, words=()):
        for name in names:
            (programs / name).touch(0o755)
        with monkeypatch.context() as patch:
            for name in [name for name in os.environ if name.startswith("BATON_")]:
                patch.delenv(name)
            patch.setenv("PATH", str(programs))
            patch.setenv("BATON_DATA_DIR", str(tmp_path / "no data"))
            patch.chdir(init.repo)
            return CliRunner().invoke(main, ["init", *words])

    init.repo = make_repository(tmp_path / "shop")
    return init


def test_init_uses_what_is_there_and_ends_in_the_users_approval(init):
    git(init.repo, "branch", "-m", "trunk")
    commit(init.repo, "Makefile", "test: build\n\ttrue\n")
    assert init("codex", "gemini", "make").exit_code == 0
    team = file.read(init.repo / "baton.toml").team
    assert (team.repository.base, team.repository.remote) == ("trunk", None)
    assert [(each.does, each.preset or each.command) for each in team.agents.values()] == [
        ("work", "codex"),
        ("check", ["make", "test"]),
        ("review", "gemini"),
        ("merge", ["make", "test"]),
    ]
    assert [(each.type, *each.by) for each in team.policy.stages][2:] == [("approval", "admin"), ("merge", "lander")]
    assert not any(each.skip_permissions for each in team.agents.values())


def test_init_installs_what_a_fresh_checkout_lacks(init):
    commit(init.repo, "package.json", '{"scripts": {"test": "vitest"}}')
    commit(init.repo, "package-lock.json", "{}")
    init("npm")
    assert file.read(init.repo / "baton.toml").team.agents["tests"].command == ["sh", "-c", "npm ci && npm test"]


def test_init_says_what_it_did_not_find_and_replaces_nothing_unasked(init):
    (init.repo / "Makefile").write_text("test:\n")  # not committed, so in no checkout
    said = init("make").output
    assert "No coding CLI was found" in said and "No test command was found" in said
    assert [each.type for each in file.read(init.repo / "baton.toml").team.policy.stages] == ["approval", "merge"]
    assert "exists already" in init("aider").output
    assert init("aider", words=["--force"]).exit_code == 0
    assert file.read(init.repo / "baton.toml").team.agents["qa"].preset == "aider"


def test_init_needs_a_repository(init, tmp_path):
    init.repo = tmp_path
    assert "is not a git repository" in init().output
