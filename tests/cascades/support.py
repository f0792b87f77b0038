"""A workspace hook to script, a stand-in for the worker, and short ways to ask for cascades."""

from django.db import connection
from procrastinate.contrib.django.models import ProcrastinateJob

from reviews.jobs.journals import advance_journal
from reviews.workspaces import journaling
from tests.cast import ok
from tests.webhooks.receiver import Receiver


class Hook(Receiver):
    """Answers each call with the status that `answer(action, workspace)` returns, or 200 for None."""

    def __init__(self):
        self.answer = lambda action, workspace: None
        super().__init__(respond=self._respond)

    def _respond(self, handler):
        handler.send_response(self.answer(*self.log[-1].split()) or 200)
        handler.end_headers()

    def script(self, statuses):
        """Answer calls, named as in `log`, with these statuses."""
        self.answer = lambda action, workspace: statuses.get(f"{action} {workspace}")

    @property
    def log(self):
        return [f"{call.json['action']} {call.json['workspace']}" for call in self.calls]


def use_hook(team, url):
    return ok(team.admin.send("PATCH", team.url, {"workspaceHookUrl": url}))["workspaceHookSecret"]


def jobs():
    return ProcrastinateJob.objects.filter(task_name=journaling.TASK).order_by("id")


def work(limit=200):
    """Run queued journal jobs as the worker would, without waiting until they are due. True if none is left."""
    for _ in range(limit):
        if not (job := jobs().last()):
            return True
        advance_journal(**job.args)
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM procrastinate_jobs WHERE id = %s", [job.id])
    return False


def started_tree(team, workspaces=("a", "b", "c")):
    """A root, then a child in progress for each workspace, whose run has finished."""
    root = team.issue()
    children = [team.issue(parentId=root, workspace=name) for name in workspaces]
    for child in children:
        ok(team.dev.take(child).finish())
    return root, *children


def ask(team, root, mode, **body):
    return team.admin.post(f"/issues/{root}/tree-holds", mode=mode, **body)


def start(team, root, mode, **body):
    """Returns the hold's address."""
    return f"/issues/{root}/tree-holds/{ok(ask(team, root, mode, **body))['hold']['id']}"


def cascade(team, root, mode, **body):
    """Returns the hold, once the cascade has ended."""
    url = start(team, root, mode, **body)
    assert work()
    return team.admin.get(url)


def statuses(team, issues):
    return [team.row(issue).status for issue in issues]


def held(team, issues):
    return [team.row(issue).hold_id is not None for issue in issues]
