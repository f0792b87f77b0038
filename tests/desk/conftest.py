import pytest


@pytest.fixture
def admin(team):
    from tests.desk.visitors import Visitor

    return Visitor(team.admin)


@pytest.fixture
def busy(team):
    """The team's company, with at least one row of every model that the desk shows."""
    from tests.desk.visitors import fill

    fill(team)
    return team
