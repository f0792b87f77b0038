"""How long an issue's page takes to open in Chromium when its diff has 20,000 lines.

    python -m benchmarks.diff_page

The lines are Django's own source. Exits with 1 if any page takes more than 2 seconds.
"""

import shutil
import statistics
import sys
import time
from itertools import chain, islice
from pathlib import Path

import django
from playwright.sync_api import Page, sync_playwright
from rich.console import Console
from rich.table import Table

from tests.live import QUIET_CHROMIUM, LiveServer
from tests.webhooks.live_team import LiveTeam

LINES, REPEATS = 20_000, 5
FILE_COUNTS = (1, 50, 2_000)


def diff_of(lines: list[str], files: int) -> dict[str, object]:
    size, paths = len(lines) // files, [f"src/module_{n}.py" for n in range(files)]
    parts = [
        f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,{size} @@\n"
        + "".join(f"+{line}\n" for line in lines[n * size : (n + 1) * size])
        for n, path in enumerate(paths)
    ]
    return {"paths": paths, "diff": "".join(parts)}


def seconds_to_open(page: Page, url: str) -> float:
    began = time.monotonic()
    page.goto(url)
    page.evaluate("new Promise(requestAnimationFrame)")
    return time.monotonic() - began


def main() -> int:
    sources = sorted(Path(django.__file__).parent.glob("db/**/*.py"))
    lines = list(islice(chain.from_iterable(path.read_text().splitlines() for path in sources), LINES))
    table, slowest = Table("Files", "Page", "Median, s", "Slowest, s"), 0.0
    with LiveServer("--workers", "1") as server, LiveTeam(server) as team, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM)
        page = browser.new_page(base_url=server.url)
        page.goto("/admin/")
        for field in "username", "password":
            page.get_by_label(field.capitalize()).fill(server.credentials[field])
        with page.expect_navigation():
            page.get_by_role("button", name="Log in").click()
        for files in FILE_COUNTS:
            issue = team.issue()
            for revision, status in ("one", "in_progress"), ("two", None):
                team.dev.patch(f"/issues/{issue}", json={"revision": revision, "status": "done"}).raise_for_status()
                team.dev.put(f"/issues/{issue}/changes/{revision}", json=diff_of(lines, files)).raise_for_status()
                if status:
                    team.admin.patch(f"/issues/{issue}", json={"status": status, "comment": "Again"}).raise_for_status()
                    lines[::997] = [f"{line}  # mended" for line in lines[::997]]
            home = f"/admin/reviews/issue/{issue}/"
            for name, url in ("Issue", home), ("Since", f"{home}?since"), ("A folded file", f"{home}diff/?file=0"):
                seconds = [seconds_to_open(page, url) for _ in range(REPEATS)]
                slowest = max(slowest, *seconds)
                table.add_row(f"{files:,}", name, f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}")
    Console().print(table)
    return int(slowest > 2)


if __name__ == "__main__":
    sys.exit(main())
