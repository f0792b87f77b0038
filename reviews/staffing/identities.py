"""A leaver's accounts on forges."""

from reviews.actors import Actor
from reviews.core import events
from reviews.models import Company
from reviews.models.logins import FormerIdentity
from reviews.principals import Principal, columns
from reviews.queries.references import identities_of


def end(actor: Actor, company: Company, leaver: Principal) -> None:
    for identity in identities_of(company.id, leaver):
        source, external_id = identity.source, identity.external_id
        FormerIdentity.objects.get_or_create(
            company=company, provider=source.provider, external_id=external_id, **columns("owner", leaver)
        )
        identity.delete()
        details = {"sourceId": source.id, "name": source.name, "externalId": external_id}
        events.record(actor, "webhook_source.identity_removed", company, **details)
