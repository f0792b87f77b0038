import json

import pytest

from tracker.presets import PRESETS
from tracker.presets.base import Task


class Run:
    """A preset that has been launched, though no CLI is."""

    def __init__(self, name, task):
        self.task, self.preset = task, PRESETS[name](task)
        self.launch = self.preset.launch()
        self.arguments = " ".join(self.launch.arguments)
        self.log = []

    @property
    def stdin(self):
        return self.task.prompt_file.read_text()

    def prints(self, *events, status=0, errors=""):
        """Returns the report."""
        lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
        self.log += filter(None, map(self.preset.read, lines))
        return self.preset.report(status, errors)


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "checkout").mkdir()
    return tmp_path / "checkout"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def start(tmp_path, checkout, home):
    def start(name, prompt="# A task", writes=True, **fields):
        scratch = tmp_path / "scratch"
        scratch.mkdir(exist_ok=True)
        (scratch / "prompt").write_text(prompt)
        environment = {"HOME": str(home), "BATON_TOKEN": "the-token"}
        return Run(name, Task(checkout, scratch / "prompt", scratch, writes, environment=environment, **fields))

    return start
