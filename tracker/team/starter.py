"""A first `baton.toml`, from what the repository holds and this machine has. It runs none of the programs it finds."""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tracker.presets import PRESETS
from tracker.workspaces.git import Git

# A file at the top of the repository, what it must hold, the program that it needs, and the command.
# Tests run in a fresh checkout, so the command installs what a checkout lacks.
_TESTS = (
    ("Makefile", r"(?m)^test\s*:(?!=)", "make", ["make", "test"]),
    ("justfile", r"(?m)^@?test\b.*:", "just", ["just", "test"]),
    ("Cargo.toml", "", "cargo", ["cargo", "test"]),
    ("go.mod", "", "go", ["go", "test", "./..."]),
    ("gradlew", "", "java", ["./gradlew", "test"]),
    ("pom.xml", "", "mvn", ["mvn", "--batch-mode", "test"]),
    ("uv.lock", r'(?m)^name = "pytest"', "uv", ["uv", "run", "pytest"]),
)
_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}


@dataclass(frozen=True)
class Findings:
    base: str
    remote: str | None
    presets: list[str]
    tests: list[str] | None

    @classmethod
    def of(cls, root: Path, base: str) -> "Findings":
        git = Git(root)
        remotes = git("remote").splitlines()
        presets = [name for name, preset in PRESETS.items() if shutil.which(preset.program)]
        return cls(
            base, "origin" if "origin" in remotes else next(iter(remotes), None), presets, _test_command(git, base)
        )


def _test_command(git: Git, base: str) -> list[str] | None:
    """Only what is committed is in a checkout."""
    files = git.listed("ls-tree", "-r", "--name-only", f"refs/heads/{base}")

    def text(name: str) -> str:
        return git("cat-file", "blob", f"refs/heads/{base}:{name}")

    for name, pattern, program, command in _TESTS:
        if name in files and shutil.which(program) and re.search(pattern, text(name)):
            return command
    with suppress(ValueError, LookupError, TypeError):
        if "package.json" in files and "no test specified" not in json.loads(text("package.json"))["scripts"]["test"]:
            install = next(words for name, words in _INSTALLS.items() if name in files)
            if shutil.which(manager := install.split()[0]):
                return ["sh", "-c", f"{install} && {manager} test"]
    if shutil.which("pytest") and any(re.search(r"(^|/)test_\w+\.py$|_test\.py$", name) for name in files):
        return ["env", "PYTHONPATH=src:.", "pytest"]  # ahead of any installed copy of the project
    return None


def starter(found: Findings, approver: str) -> str:
    def toml(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def agent(name: str, does: str, comment: str, how: str, *, is_on: bool = True) -> str:
        lines = filter(None, [f"[agents.{name}]", f'does = "{does}"', how])
        return "\n".join([f"# {comment}", *(line if is_on else f"# {line}" for line in lines)])

    def stage(kind: str, by: str, *, is_on: bool = True) -> str:
        return f'  {"" if is_on else "# "}{{ type = "{kind}", by = [{toml(by)}] }},'

    has_cli, has_tests = bool(found.presets), bool(found.tests)
    author = next(iter(found.presets), "codex")
    # Another CLI than the author's, but not Aider, which obeys settings that the author can write.
    reviewer = next((each for each in found.presets[1:] if each != "aider"), author)
    tests = f"command = {toml(found.tests or ['make', 'test'])}"
    parts = [
        "# The team. `baton up` applies this file and runs its agents. Keys are kept outside the repository.",
        f"[repository]\nbase = {toml(found.base)}\n"
        f"# remote = {toml(found.remote or 'origin')}  # fetch it, push branches, and merge there instead of here",
        agent(
            "dev",
            "work",
            f"Writes each change. Presets: {', '.join(PRESETS)}. Or: command = [...]",
            f'preset = "{author}"',
            is_on=has_cli,
        ),
        agent(
            "tests",
            "check",
            "Runs in a clean checkout of the change, and passes it by exiting with 0.",
            tests,
            is_on=has_tests,
        ),
        agent("qa", "review", "Reviews each change.", f'preset = "{reviewer}"', is_on=has_cli),
        agent(
            "lander",
            "merge",
            "Merges what is approved. A command must pass on the merged tree first.",
            tests if has_tests else "",
        ),
        "\n".join(
            [
                "# Every issue passes these, in order. Nothing is merged until you approve it.",
                "[policy]\nstages = [",
                stage("check", "tests", is_on=has_tests),
                stage("review", "qa", is_on=has_cli),
                stage("approval", approver),
                stage("merge", "lander") + '  # to merge a pull request instead: { type = "merge", auto = true }',
                "]",
            ]
        ),
    ]
    return "\n\n".join(parts) + "\n"
