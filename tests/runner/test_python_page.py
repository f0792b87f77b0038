"""The example in docs/python.md runs as written, and prints what its comments say."""

import re
from pathlib import Path

from tracker.client.verbs import Verbs

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text()


def test_the_example(team, monkeypatch, capsys):
    monkeypatch.setenv("BATON_URL", team.server.url)
    monkeypatch.setenv("BATON_TOKEN", team.server.credentials["token"])
    monkeypatch.setenv("BATON_COMPANY_ID", team.company["id"])
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall("^# prints: (.*)", example, re.MULTILINE) != []


def test_the_table_lists_every_verb():
    table = PAGE.partition("| To | Methods |")[2].partition("\n\n")[0]
    verbs = {name for name in dir(Verbs) if not name.startswith("_") and callable(getattr(Verbs, name))}
    assert set(re.findall(r"`(\w+)`", table)) == verbs - {"from_environment"}
