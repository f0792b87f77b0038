"""Having Baton open the pull request of a branch that was pushed."""

import re

from tracker.client.errors import Refused
from tracker.duties.job import Job
from tracker.runner.lease import now

PATIENCE_SECONDS = 20
# As in https://host/acme/shop.git, ssh://git@host:22/acme/shop and git@host:acme/shop.git
_ADDRESS = re.compile(r"(?:(?!file:)\w+://[^/]+/|[^/:]+:(?!//)/?)(?P<path>[^/].*/.+?)(?:\.git)?/*")


def repository_in(address: str) -> str | None:
    """None for a directory."""
    return found["path"] if (found := _ADDRESS.fullmatch(address)) else None


def ensure_open(job: Job, branch: str) -> None:
    """It waits for the link, so that reviewers decide knowing the target. The server tells a person if it fails."""
    address = job.repository.git.ask("config", f"remote.{job.repository.remote}.url") or ""
    forge = job.settings.forge
    if not (name := forge.repository or repository_in(address)):
        return
    orders = f"{job.path}/pull-requests"
    opened = {each["url"] for each in job.client.get(orders) if each["branch"] == branch}
    if opened and any(
        link["url"] in opened and link["state"] == "open" for link in job.client.get(f"{job.path}/links")
    ):
        return
    try:
        order = job.client.post(
            orders, repository=name, branch=branch, base=job.repository.base, webhookSource=forge.source
        )
    except Refused as refusal:
        if isinstance(refusal.details, dict) and refusal.details.get("sources") == [] and not forge.source:
            return
        raise
    give_up = now() + PATIENCE_SECONDS
    while order["state"] == "waiting" and now() < give_up:
        job.run.runner.interrupts.sleep(0.1)
        job.attempt.require_going_on()
        order = next(each for each in job.client.get(orders) if each["id"] == order["id"])
