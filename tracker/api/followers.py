"""Whether a follower of a feed may be given the reply that another has just had."""

from uuid import UUID

from django.db import Error
from django.http import HttpRequest

from reviews.refusals import Refusal
from tracker.api import identity
from tracker.server.messages import Request


def may_read(request: Request, company_id: str) -> bool:
    """In doubt, no: the follower's own replay then finds the right answer."""
    asking = HttpRequest()
    asking.META = {**request.variables, "baton.replay": True}
    try:
        credential = identity.authenticate(asking)
    except (Refusal, Error):
        return False
    return not credential.revoked and UUID(company_id) in credential.actor.roles
