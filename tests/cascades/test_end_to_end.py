"""A real server, `baton work --worktrees` and `baton workspaces serve`, as docs/workspaces.md sets them up."""

import subprocess
from contextlib import ExitStack, contextmanager

from tests.live import BATON, clean_environment, eventually, free_port
from tests.workspaces.repos import picture

AGENT = "echo draft > notes && echo changed > edited && exec sleep 300"


@contextmanager
def running(*arguments, **variables):
    with subprocess.Popen([*BATON, *arguments], env=clean_environment() | variables, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_cancelling_stops_a_working_agent_and_restoring_brings_its_work_back(live_server_process, directory, repo):
    with ExitStack() as stack:
        admin = stack.enter_context(live_server_process.client())

        def post(path, **body):
            return admin.post(path, json=body).raise_for_status().json()

        def cascade(mode):
            url = f"{holds}/{post(holds, mode=mode)['hold']['id']}"
            eventually(lambda: admin.get(url).json()["status"] != "applying", 60)
            return admin.get(url).json()

        company, port = f"/companies/{post('/companies', name='Worktrees')['id']}", free_port()
        secret = admin.patch(company, json={"workspaceHookUrl": f"http://127.0.0.1:{port}/"}).json()
        serve = "workspaces", "serve", directory.root, f"--port={port}"
        stack.enter_context(
            running(*serve, BATON_WORKSPACE_HOOK_SECRET=secret["workspaceHookSecret"])
        ).stdout.readline()
        key = post(f"/agents/{post(f'{company}/agents', name='Dev')['id']}/keys", name="test")["token"]
        root = post(f"{company}/issues", title="Plan")["id"]
        child = post(f"{company}/issues", title="Step", parentId=root, status="todo")
        holds, path = f"/issues/{root}/tree-holds", directory.root / child["identifier"]

        home = {"BATON_URL": live_server_process.url, "BATON_AGENT_KEY": key, "XDG_STATE_HOME": str(repo.parent)}
        with running("work", "--worktrees", repo, "--", "sh", "-c", AGENT, **home):
            eventually(lambda: (path / "notes").exists() and (path / "edited").read_text() == "changed\n", 60)
            worked = picture(path)
            hold = cascade("cancel")
        assert (hold["status"], hold["error"]) == ("applied", None)
        assert ((path / "notes").exists(), (path / "edited").read_text()) == (False, "one\n")
        assert admin.get(f"/issues/{child['id']}/runs").json()[0]["process"]["state"] == "cancelled_cleanly"

        assert (cascade("restore")["status"], picture(path)) == ("applied", worked)
