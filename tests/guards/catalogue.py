"""Every guard, by name."""

from tests.guards import (
    calling_out,
    commands,
    core,
    costs,
    forge_issues,
    importing,
    isolation,
    landing,
    people,
    reviewing,
    team,
    waits,
)

GUARDS = {
    **core.GUARDS,
    **landing.GUARDS,
    **waits.GUARDS,
    **costs.GUARDS,
    **team.GUARDS,
    **reviewing.GUARDS,
    **people.GUARDS,
    **isolation.GUARDS,
    **calling_out.GUARDS,
    **commands.GUARDS,
    **forge_issues.GUARDS,
    **importing.GUARDS,
}
