"""A company at work, for `baton demo --keep`: something for every panel of the review desk."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F

from reviews import db
from reviews.actions import deliveries, links, sources, subscriptions
from reviews.actions.agents import create_agent
from reviews.actions.cascades import start_cascade
from reviews.actions.checkout import checkout
from reviews.actions.comments import add_comment
from reviews.actions.companies import add_member
from reviews.actions.decisions import decide
from reviews.actions.documents import put_document
from reviews.actions.issues import create_issue, update_issue
from reviews.actions.keys import create_agent_key
from reviews.actions.runs import Process, cancel_run, finish_run, heartbeat, open_run
from reviews.actions.sweep import sweep
from reviews.actors import Actor
from reviews.issues.editing import Changes
from reviews.models import Agent, Company, Issue, Opening, Outcome, Role, Run, RunStatus, StageType, Status
from reviews.models.cascades import HoldMode
from reviews.policy.policies import Policy, Seat, Terms
from reviews.principals import Principal

LEASE_SECONDS = 8 * 3_600
PLAN = """\
1. Read the `Idempotency-Key` header.
2. Store it with the refund{how}.
3. {repeat}
4. Forget keys after 24 hours.
"""
DESCRIPTION = """\
A client that times out and retries `POST /refunds` is **refunded twice**.

- A repeated request must get the first reply again.
- Two that race must make one refund.
"""
FINISHED = ("Paginate the payouts list", "Log declined charges", "Validate IBANs", "Drop the legacy tax table")
UNSTARTED = {
    Status.BACKLOG: ("Support partial captures", "Export statements as CSV", "Alert on slow settlements"),
    Status.TODO: ("Document the refund limits", "Rotate the sandbox certificates"),
}


def populate(company_id: UUID) -> None:
    team = _Team(Company.objects.get(id=company_id))
    team.finished_work()
    second_round = team.reviews_for_the_admin()
    team.work_under_way()
    team.webhooks(second_round)
    sweep()
    _age_reviews(company_id)


class _Team:
    def __init__(self, company: Company) -> None:
        self.company = company
        self.person = company.memberships.filter(role=Role.ADMIN).earliest("created_at").user
        self.admin = Actor.for_person(self.person)
        self.releases = add_member(self.admin, company, username="release-manager", role=Role.MEMBER).user
        add_member(self.admin, company, username="auditor", role=Role.VIEWER)
        self.keys: dict[Agent, UUID] = {}
        lead = self.hire("Tech lead", role="manager")
        self.builder = self.hire("Builder", role="engineer", reports_to_id=lead.id)
        self.qa = self.hire("QA", role="reviewer", reports_to_id=lead.id)
        self.security = self.hire("Security", role="reviewer", reports_to_id=lead.id)
        self.migrator = self.hire("Migrator", role="engineer", on_lost_run=Agent.OnLostRun.CONFIRM)
        self.review = _stage(StageType.REVIEW, self.qa.principal)
        self.sign_off = _stage(StageType.APPROVAL, self.person.principal, self.releases.principal)

    def hire(self, name: str, **fields: Any) -> Agent:
        agent = create_agent(self.admin, self.company, name=name, **fields)
        self.keys[agent] = create_agent_key(self.admin, agent, name="demo")[0].id
        return agent

    def file(self, title: str, *stages: Terms, rounds: int | None = None, **fields: Any) -> Issue:
        given: Any = {"title": title, "status": Status.TODO, "policy": Policy(stages, rounds), **fields}
        return create_issue(self.admin, self.company, given).issue

    def take(self, agent: Agent, issue: Issue) -> Actor:
        """A new run of the agent, which holds the issue."""
        run, _ = open_run(replace(Actor.for_agent(agent), key_id=self.keys[agent]), lease_seconds=LEASE_SECONDS)
        actor = Actor.for_agent(agent, run.id)
        checkout(actor, _fresh(issue))
        return actor

    def submit(self, issue: Issue, revision: str, comment: str = "", plan: str = "", request: str = "") -> Issue:
        run = self.take(self.builder, issue)
        if plan:
            base = issue.documents.values_list("latest_id", flat=True).first()
            put_document(run, _fresh(issue), "plan", title="Plan", body=plan, base_revision_id=base)
        changes = Changes(status=Status.DONE, revision=revision, review_instructions=request)
        update_issue(run, _fresh(issue), changes, comment=comment)
        _finish(run)
        return issue

    def vote(self, agent: Agent, issue: Issue, comment: str, outcome: str = Outcome.APPROVED) -> None:
        run = self.take(agent, issue)
        decide(run, _fresh(issue), outcome=outcome, comment=comment)
        _finish(run)

    def finished_work(self) -> None:
        for number, title in enumerate(FINISHED):
            issue = self.submit(self.file(title, self.review, self.sign_off), f"4be1c0{number}")
            self.vote(self.qa, issue, "The tests cover it, and pass.")
            decide(Actor.for_person(self.releases), _fresh(issue), outcome=Outcome.APPROVED, comment="Ship it.")

    def reviews_for_the_admin(self) -> Issue:
        both = replace(_stage(StageType.REVIEW, self.qa.principal, self.security.principal), approvals_needed=2)
        refunds = self.file("Make refunds safe to retry", both, self.sign_off, priority="high", description=DESCRIPTION)
        links.link(self.admin, refunds, f"https://git.example.com/payments/api/pull/{refunds.number}")
        self.submit(refunds, "9f2c41e", plan=PLAN.format(how="", repeat="Answer a repeat with 409."))
        objection = "Two requests that race both pass the check. Store the key **in the refund's transaction**."
        self.vote(self.qa, refunds, objection, Outcome.CHANGES_REQUESTED)
        plan = PLAN.format(how=", in one transaction", repeat="Answer a repeat with the first reply.")
        self.submit(refunds, "c07d5b3", plan=plan, request="This moves money. Check that 24 hours is long enough.")
        self.vote(self.qa, refunds, "Raced 50 requests against it, and got one refund.")
        self.vote(self.security, refunds, "Keys are scoped to the merchant, so none can be replayed by another.")

        fees = self.submit(self.file("Round fees in the merchant's currency", self.review, rounds=1), "51aa9d0")
        self.vote(self.qa, fees, "Half-up or half-even? The contract allows both.", Outcome.CHANGES_REQUESTED)
        notes = self.submit(self.file("Publish the release notes", self.review, self.sign_off), "e83b7f2")
        self.vote(self.qa, notes, "They match the commits.")
        self.submit(self.file("Raise the payout limit for verified merchants", self.sign_off), "7d40c19")
        return refunds

    def work_under_way(self) -> None:
        held = self.submit(self.file("Verify card network signatures", self.review, self.sign_off), "b6e2a84")
        add_comment(self.take(self.qa, held), _fresh(held), "Running the conformance suite now.")

        epic = self.file("Move the ledger to double entry", self.review, status=Status.BACKLOG, priority="high")
        tables = self.file("Add the postings table", self.review, parent_id=epic.id)
        self.take(self.builder, tables)
        self.file("Reconcile old balances", parent_id=epic.id, status=Status.BLOCKED, blocked_by_ids=[tables.id])
        for status, titles in UNSTARTED.items():
            for title in titles:
                self.file(title, self.review, status=status)

        wallets = self.file("Accept wallet payments", self.review)
        self.file("Draft the wallet API", self.review, parent_id=wallets.id)
        start_cascade(self.admin, wallets, HoldMode.PAUSE, reason="Waiting for the contract to be signed.")

        lost = self.take(self.migrator, self.file("Backfill the currency column", self.review, priority="critical"))
        assert lost.run_id
        heartbeat(lost, lost.run_id, process=Process("started", "worker-2", 4312))
        cancel_run(self.admin, Run.objects.get(id=lost.run_id))

    def webhooks(self, issue: Issue) -> None:
        chat = sources.create_source(self.admin, self.company, provider="standard", name="Team chat")
        sources.add_identity(self.admin, chat, external_id="U-releases", owner=self.releases.principal)
        for sender, text in (("U-releases", "I would like this in the next release."), ("U-guest", "/approve")):
            data = {"id": sender, "issue": issue.identifier, "sender": sender, "body": text}
            payload = {"type": "comment.created", "timestamp": db.now().isoformat(), "data": data}
            deliveries.receive(chat, event="comment.created", external_id=sender, body=json.dumps(payload).encode())
        deliveries.receive(chat, event="comment.created", external_id="cut-short", body=b'{"type": "comment.cre')

        # In one transaction, so that it is disabled before any worker could call it.
        with transaction.atomic():
            gone = subscriptions.create_subscription(self.admin, self.company, url="https://deploys.invalid/baton")
            self.file("Retire the old deploy hook", assignee_user_id=self.person.id)
            for delivery in subscriptions.claim_due(gone.id, 1):
                subscriptions.record_attempt(delivery, subscriptions.GONE, "The receiver answered 410.")


def _stage(kind: str, *participants: Principal) -> Terms:
    return Terms(kind, tuple(map(Seat, participants)))


def _fresh(issue: Issue) -> Issue:
    return Issue.objects.get(id=issue.id)


def _finish(run: Actor) -> None:
    assert run.run_id
    finish_run(run, run.run_id, status=RunStatus.SUCCEEDED)


def _age_reviews(company_id: UUID) -> None:
    """The one thing that no action can do: all of this took seconds, and the queue and the chart show waiting times."""
    chance = random.Random(0)
    openings = Opening.objects.filter(issue__company=company_id).select_related("stage").order_by("opened_at")
    for opening in openings:
        is_slow = opening.stage.type == StageType.APPROVAL or not opening.closed_at
        earlier = F("opened_at") - timedelta(minutes=chance.randint(40, 400) if is_slow else chance.randint(10, 70))
        Opening.objects.filter(id=opening.id).update(opened_at=earlier)
        Issue.objects.filter(opening=opening).update(opened_at=earlier)
