"""The documentation hangs together, and its walk-through in curl prints what its `#>` lines say."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.database import require_program
from tests.live import clean_environment

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def test_curl_walk_through(live_server_process):
    for program in "curl", "jq":
        require_program(shutil.which(program) or program)
    script = "\n".join(re.findall(r"```bash\n(.*?)```", (ROOT / "docs/curl.md").read_text(), re.DOTALL))
    server = {"BATON_URL": live_server_process.url, "BATON_DATA_DIR": str(live_server_process.data), "no_proxy": "*"}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], env=clean_environment() | server, capture_output=True, text=True
    )
    expected = re.findall("^#> (.*)", script, re.MULTILINE)
    assert (done.returncode, done.stderr, done.stdout.splitlines()) == (0, "", expected)
    assert "pending_review_stage_locked_by_another_run" in expected


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    links = [
        (page, page.parent / (path or page.name), anchor)
        for page in (README, ROOT / "CONTRIBUTING.md", *PAGES)
        for path, anchor in re.findall(r"\]\((?!http|agent:)([^)#]*)#?([^)]*)\)", prose(page))
    ]
    broken = [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert any(anchor for *_, anchor in links) and broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", README.read_text().partition("## Documentation")[2])
    assert sorted(listed) == [page.name for page in PAGES]
