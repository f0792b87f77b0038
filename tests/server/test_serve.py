"""`baton serve` and `baton demo` as an operator meets them, with real processes."""

import re
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.live import BATON, clean_environment, eventually, free_port, is_gone
from tests.server.cast import Cast, metric, ok

pytestmark = pytest.mark.slow


def test_it_says_where_to_log_in_and_keeps_its_secrets_private(live_server_process):
    server = live_server_process
    eventually(lambda: f"{server.url}/admin/" in server.log and str(server.data / "credentials.json") in server.log)
    assert set(server.credentials) == {"username", "password", "token", "userId", "companyId"}
    for name in ("credentials.json", "secret-key"):
        assert stat.S_IMODE((server.data / name).stat().st_mode) == 0o600
    secrets = [server.credentials["password"], server.credentials["token"], (server.data / "secret-key").read_text()]
    assert [secret for secret in secrets if secret.strip() in server.log] == []


def test_the_root_leads_to_a_login_page_with_its_styles_and_debug_is_off(live_server_process):
    with httpx.Client(base_url=live_server_process.url, follow_redirects=True, trust_env=False) as browser:
        page = browser.get("/")
        assert (page.status_code, page.url.path) == (200, "/admin/login/")
        styles = re.findall(r'href="(/static/[^"]+)"', page.text)
        assert {browser.get(style).status_code for style in styles} == {200}
        assert "URLconf" not in browser.get("/nowhere").text


def test_manage_works_on_the_same_database_and_leaves_it_running(live_server_process):
    cast = Cast(live_server_process)
    done = live_server_process.baton("manage", "dumpdata", "reviews.Company")
    assert cast.id in done.stdout, done.stderr
    assert cast.issue()


@pytest.mark.parametrize("busy", ["port", "data"])
def test_a_busy_port_or_data_directory_is_refused_in_one_line(live_server_process, tmp_path, busy):
    server = live_server_process
    data, port = (tmp_path, server.port) if busy == "port" else (server.data, free_port())
    command = [*BATON, "serve", "--data", data, "--port", str(port)]
    done = subprocess.run(command, env=server.env, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1
    assert re.fullmatch(f"Error: .*{port if busy == 'port' else data}.*--{busy}.\n", done.stderr)
    assert server.is_healthy()


def test_it_outlives_a_kill_of_each_part_and_ctrl_c_stops_them_all(start_server):
    server = start_server()
    cast, login = Cast(server), server.credentials
    issues = [cast.issue()["id"]]

    for role in ("jobs", "web"):
        killed = server.child(role)
        orphans = killed.children()
        killed.kill()
        eventually(lambda role=role, killed=killed: server.child_pid(role) != killed.pid)
        eventually(lambda orphans=orphans: all(map(is_gone, orphans)) and server.is_healthy())
    issues.append(cast.issue()["id"])

    database = server.postgres.postmaster()
    database.kill()
    statuses = set()

    def recovered():
        statuses.add(status := cast.admin.get(f"/issues/{issues[0]}").status_code)
        return status == 200 and server.postgres.postmaster() not in (None, database) and server.is_healthy()

    eventually(recovered)
    assert statuses <= {200, 503}
    issues.append(cast.issue()["id"])

    family = [server.child("web"), *psutil.Process(server.process.pid).children(recursive=True)]
    family = [process for process in family if not is_gone(process) and process.name() != "postgres"]
    server.kill()
    eventually(lambda: all(map(is_gone, family)))
    server.start()
    assert server.credentials == login
    assert {issue["id"] for issue in ok(cast.admin.get(f"{cast.path}/issues"))} == set(issues)

    idle = Cast(server)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(idle.claim_next, idle.run(idle.agent()[1]), 60)
        eventually(lambda: metric(server, "baton_waiters"))
        everything = [*psutil.Process(server.process.pid).children(recursive=True), server.postgres.postmaster()]
        server.process.send_signal(signal.SIGINT)
        assert waiting.result(30).status_code == 204
    assert server.process.wait(30) == 0
    assert all(map(is_gone, everything))
    assert "Traceback" not in server.log


def test_the_demo_plays_its_story_and_keep_leaves_it_up_until_ctrl_c(tmp_path):
    environment = {
        **clean_environment(),
        "TMPDIR": str(tmp_path),
        "DATABASE_URL": f"postgresql:///real?host={tmp_path}",
    }
    with subprocess.Popen([*BATON, "demo", "--keep"], env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            shown = ""
            while "Token" not in shown and (line := demo.stdout.readline()):
                shown += line
            assert re.search(r"409 +Reviewer, run 2 +tries to approve +pending_review_stage_locked_by", shown), shown
            assert re.findall(r"201 .* grounds: (\w+)", shown) == ["human", "manager", "mention"]
            assert "1 recorded" in shown
            url = re.search(r"Admin +(\S+)", shown)[1]
            assert httpx.get(url, follow_redirects=True, trust_env=False).status_code == 200
            started = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert all(map(is_gone, started))
    assert list(tmp_path.iterdir()) == []
