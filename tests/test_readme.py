"""The README's walk-through runs as written, and prints what its `#>` lines say."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.database import require_program
from tests.live import clean_environment

ROOT = Path(__file__).parents[1]


def test_curl_walk_through(live_server_process):
    for program in "curl", "jq":
        require_program(shutil.which(program) or program)
    script = "\n".join(re.findall(r"```bash\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    server = {"BATON_URL": live_server_process.url, "BATON_DATA_DIR": str(live_server_process.data), "no_proxy": "*"}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], env=clean_environment() | server, capture_output=True, text=True
    )
    expected = re.findall("^#> (.*)", script, re.MULTILINE)
    assert (done.returncode, done.stderr, done.stdout.splitlines()) == (0, "", expected)
    assert "pending_review_stage_locked_by_another_run" in expected


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http|#|agent:)([^)#]+)", page.read_text())]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
