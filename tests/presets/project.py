"""A repository whose team is one real CLI, as author and as reviewer, under `baton up`."""

import json
import subprocess
from contextlib import ExitStack, closing

from tests.live import BATON
from tests.presets.clis import put
from tests.presets.model import ScriptedModel
from tests.presets.trials import bare_environment, has_only_loopback
from tests.runner.team import Team

STAGES = '[policy]\nstages = [{ type = "review", by = ["reader"] }, { type = "merge", by = ["lander"] }]\n'


class Project(ExitStack):
    def __init__(self, cli, programs, server, directory):
        super().__init__()
        self.cli, self.path, home = cli, directory / "a shop", directory / "home"
        self.team = self.enter_context(closing(Team(server, directory)))
        self.issue = f"{self.team.company['issuePrefix']}-1"
        for folder in self.path, home, directory / "tmp":
            folder.mkdir()
        self.env = bare_environment(home) | {
            "PATH": f"{programs}:/usr/bin:/bin",
            "TMPDIR": str(directory / "tmp"),  # Codex will not keep its programs in a home under this
            "BATON_URL": server.url,
            "BATON_TOKEN": server.credentials["token"],
            "BATON_COMPANY_ID": self.team.company["id"],
        }
        self._tables = ['[repository]\nbase = "main"\n', STAGES, '[agents.lander]\ndoes = "merge"\n']
        self._program = programs / cli.name
        cli.set_up(home, self.path)
        self.git("init", "--quiet", "--initial-branch", "main")

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.path, env=self.env, text=True).strip()

    def agent(self, name, does, *steps, **more):
        """Returns its model."""
        model = self.enter_context(closing(ScriptedModel(*steps)))
        connection = self.cli.connect(model.url)
        table = {"does": does, "preset": self.cli.name, "model": connection.model, "args": connection.args}
        table |= {"attempts": 1, "backoff": "1s", "timeout": "2m", **more}
        table |= {f"env.{variable}": value for variable, value in connection.env.items()}
        self._tables.append(f"[agents.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items()))
        return model

    def commit(self, files):
        for name, content in {"baton.toml": "\n".join(self._tables), **files}.items():
            put(self.path / name, content)
        self.git("add", "--all")
        self.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Start")

    def work_on(self, title, description):
        self._baton("apply")
        assert self.team.issue(title=title, description=description, assigneeAgentId=None) == self.issue
        self._baton("up", "--until-idle")

    def _baton(self, *words):
        assert has_only_loopback(), "A CLI may start only without a network. Use `python -m tests.presets.trials`."
        assert self._program.exists(), f"{self._program} is missing, and another copy must not stand in for it."
        options = {"cwd": self.path, "env": self.env, "stdin": subprocess.DEVNULL}
        with subprocess.Popen([*BATON, *words], **options) as process:
            try:
                assert process.wait(240) == 0
            finally:
                process.terminate()  # on which it stops its commands

    def runs(self, name):
        """Oldest first, each with its log."""
        (agent,) = [agent for agent in self.team.get(f"{self.team.path}/agents") if agent["name"] == name]
        runs = [self.team.run(run["id"]) for run in self.team.runs() if run["agentId"] == agent["id"]]
        runs.sort(key=lambda run: run["startedAt"])
        return [run | {"log": self.team.get(f"/heartbeat-runs/{run['id']}/log")["content"]} for run in runs]
