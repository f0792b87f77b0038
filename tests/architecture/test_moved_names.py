import subprocess
import sys
from pkgutil import resolve_name

import pytest

from reviews.issues.transaction import writing
from reviews.moved import MOVED
from tests.cast import ok


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_name_gives_the_same_object(old, new):
    assert resolve_name(old) is resolve_name(new)


def test_every_form_of_import_works_in_a_new_process():
    code = """
import tracker.server.backend.base
import django; django.setup()
import reviews.ownership
from reviews import progress, workspaces
from reviews.actions.comments import say
from reviews.ownership import free_if_outgrown
print(reviews.ownership.__name__, progress.__name__, workspaces.enter.__module__, say.__module__)
"""
    found = subprocess.check_output([sys.executable, "-W", "error::ImportWarning", "-c", code], text=True).split()
    assert found == [
        "reviews.locks.ownership",
        "reviews.stages.transitions",
        "reviews.workspaces.occupancy",
        "reviews.issues.commenting",
    ]


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(ImportError):
        from reviews.workspaces import never_there  # noqa: F401


def test_old_keywords_keep_their_meaning(team):
    issue = team.issue()
    ok(team.admin.post(f"/issues/{issue}/tree-holds", mode="pause"))
    with writing(team.admin.actor, team.row(issue), even_if_held=True, rewires=True) as write:
        write.issue.title = "Written under a hold"
    assert team.row(issue).title == "Written under a hold"
