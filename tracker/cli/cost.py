"""`baton cost`."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import click

from tracker.cli.everyday import company_option, json_option, print_json
from tracker.client.durations import seconds_in
from tracker.client.verbs import Verbs


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    with suppress(ValueError, OverflowError):
        if not text.isdigit():  # 7 and 2026 are not meant as seconds
            return datetime.now(UTC) - timedelta(seconds=seconds_in(text))
    raise click.BadParameter(f"{text!r} is neither a length of time, such as 7d, nor a date, such as 2026-01-31.")


@click.command()
@click.option("--by", type=click.Choice(["agent", "issue", "model"]), default="agent", show_default=True)
@click.option("--since", metavar="7d|DATE", callback=_moment, help="A date is in UTC. Default: all of time.")
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=50, show_default=True, help="Rows to show.")
@company_option
@json_option
def cost(by: str, since: datetime | None, limit: int, company: str | None, as_json: bool) -> None:
    """Show the tokens and the money that runs have used, the dearest first."""
    found = Verbs.from_environment(company).costs(by, since.isoformat() if since else None, limit)
    if as_json:
        print_json(found)
    else:
        from tracker.client.display import print_costs  # scripts do not pay for loading rich

        print_costs(found)
