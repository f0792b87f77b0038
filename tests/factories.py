"""Rows for tests. Issues, runs and locks come from the actions, so that no test starts from a forbidden state."""

import factory
from django.utils import timezone
from factory.django import DjangoModelFactory

from reviews import tokens
from reviews.models import Agent, ApiKey, Company, IssueCounter, Membership, Person, Role


class PersonFactory(DjangoModelFactory):
    class Meta:
        model = Person

    username = factory.Sequence("person{}".format)
    email = factory.LazyAttribute(lambda person: f"{person.username}@example.com")


class CompanyFactory(DjangoModelFactory):
    class Meta:
        model = Company
        skip_postgeneration_save = True

    name = factory.Sequence("Company {}".format)
    issue_prefix = factory.Sequence("C{}".format)

    @factory.post_generation
    def counter(self, *_):
        IssueCounter.objects.create(company=self)


class MembershipFactory(DjangoModelFactory):
    class Meta:
        model = Membership

    company = factory.SubFactory(CompanyFactory)
    user = factory.SubFactory(PersonFactory)
    role = Role.MEMBER


class AgentFactory(DjangoModelFactory):
    class Meta:
        model = Agent

    company = factory.SubFactory(CompanyFactory)
    name = factory.Sequence("Agent {}".format)
    url_key = factory.LazyAttribute(lambda agent: agent.name.lower().replace(" ", "-"))


class KeyFactory(DjangoModelFactory):
    """Pass `token`, and `owner_agent` or `owner_user`."""

    class Meta:
        model = ApiKey

    class Params:
        token = None

    name = "test"
    last_used_at = factory.LazyFunction(timezone.now)  # as a key that is in use
    token_hash = factory.LazyAttribute(lambda key: tokens.hash_token(key.token))
