"""An override of the whole review, where a check has a say."""

from tests.cast import refused, stage
from tests.landing.forge import CHECK
from tests.webhooks.senders import A


def test_a_check_that_is_red_as_it_opens_undoes_the_whole_override(team, github):
    github.check("failure")
    issue = team.issue(stage(team.qa), CHECK, revision=A)
    assert refused(team.admin.submit(issue, override=True, comment="By hand")) == "status_mismatch"
    assert (team.read(issue)["status"], team.decisions(issue)) == ("todo", [])
