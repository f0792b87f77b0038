"""From an issue to merged code in a scratch repository, by real `baton` commands. Scripts play the models."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import click

from tracker.client.environment import BATON
from tracker.demo.story import heading
from tracker.workspaces.git import LOCATING_VARIABLES, Git

ISSUE = "BAT-1"  # the first of a new server
_FILES = {
    ".gitignore": "__pycache__/\n",
    "prices.py": "def whole(price):\n    return round(price)\n",
    "test_prices.py": 'from prices import whole\n\nassert whole(2.5) == 3, f"2.5 became {whole(2.5)}"\n',
    # Like a model, each goes by its prompt.
    "dev.sh": """\
case $(cat) in
  *"Remove the TODO"*) body='int(price + 0.5)' ;;
  *"2.5 became 2"*) body='int(price + 0.5)  # TODO' ;;
  *) body='int(price)' ;;
esac
printf 'def whole(price):\\n    return %s\\n' "$body" > prices.py
""",
    "qa.sh": """\
if grep -q TODO prices.py; then echo '/request-changes Remove the TODO.'; else echo /approve; fi
""",
    "baton.toml": f"""\
[agents.dev]
does = "work"
command = ["sh", "dev.sh"]

[agents.tests]
does = "check"
command = [{json.dumps(sys.executable, ensure_ascii=False)}, "test_prices.py"]

[agents.qa]
does = "review"
command = ["sh", "qa.sh"]

[agents.lander]
does = "merge"

[policy]
stages = [
  {{ type = "check", by = ["tests"] }},
  {{ type = "review", by = ["qa"] }},
  {{ type = "approval", by = ["admin"] }},
  {{ type = "merge", by = ["lander"] }},
]
""",
}


class TeamStory:
    def __init__(self, home: Path, *, url: str, admin_token: str) -> None:
        self._shop = home / "shop"
        own = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}
        self._environment = own | {"BATON_URL": url, "BATON_TOKEN": admin_token, "XDG_STATE_HOME": str(home / "state")}

    def play(self) -> None:
        git = Git(self._shop)
        self._shop.mkdir()
        for name, text in _FILES.items():
            (self._shop / name).write_text(text, encoding="utf-8")
        git("init", "--quiet", "--initial-branch=main")
        git("add", ".")
        git("commit", "--quiet", "--message=Open the shop")

        heading("A repository has this baton.toml. `baton init` writes one with your coding CLI and your tests.")
        click.echo(_FILES["baton.toml"])
        self._baton("apply")
        self._baton("issue", "create", "Round prices half up")
        heading("The first try fails its tests, the second its review, and the third waits for you.")
        self._baton("up", "--until-idle")
        if git("rev-list", "--count", "main") != "1":
            raise click.ClickException("Nothing should have been merged before the approval.")
        self._baton("issue", "diff", ISSUE)
        self._baton("issue", "approve", ISSUE, "Looks right.")
        self._baton("up", "--until-idle")

        heading("What was reviewed is what has landed.")
        click.echo(git("log", "-1", "--no-show-signature", "--format=%B", "main"))
        if "int(price + 0.5)\n" not in (self._shop / "prices.py").read_text():
            raise click.ClickException("The approved change should be on main.")

    def _baton(self, *words: str) -> None:
        click.secho(f"$ baton {shlex.join(words)}", fg="cyan")
        command = [*BATON, *words]
        done = subprocess.run(command, cwd=self._shop, env=self._environment, stderr=subprocess.STDOUT)
        if done.returncode:
            raise click.ClickException(f"`baton {words[0]}` failed with status {done.returncode}.")
