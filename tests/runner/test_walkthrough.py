import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.live import BATON, clean_environment

PAGE = Path(__file__).parents[2] / "docs" / "running-agents.md"


def test_the_documented_scripts_take_three_issues_to_a_persons_queue(team):
    launcher = team.directory / "baton"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(BATON)} "$@"\n')
    launcher.chmod(0o755)
    env = clean_environment() | {
        "PATH": f"{team.directory}{os.pathsep}{os.environ['PATH']}",
        "BATON_URL": team.server.url,
        "BATON_DATA_DIR": str(team.server.data),
        "BATON_COMPANY_ID": team.company["id"],
        "BATON_JOURNAL": str(team.journal),
    }
    script = "\n".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL))
    done = subprocess.run(
        ["sh", "-ec", script], env=env, cwd=team.directory, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr

    issues = team.get(f"{team.path}/issues")
    assert [issue["assigneeUserId"] for issue in issues] == [team.server.credentials["userId"]] * 3
    for issue in issues:
        assert re.search(rf"^{issue['identifier']} +in_review .* {issue['title']}", done.stdout, re.MULTILINE)
        assert [d["body"] for d in team.get(f"/issues/{issue['id']}/decisions")] == ["It is on topic."]
