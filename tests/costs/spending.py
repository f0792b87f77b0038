from datetime import timedelta

from django.db.models import F

from reviews.models import Agent, UsageReport
from tests.cast import ok


def spend(bot, on=None, **usage):
    run = bot.take(on) if on else bot.run()
    ok(run.finish(usage=usage, settle=True))
    return run


def allow(team, bot, **budget):
    return ok(team.admin.send("PATCH", f"/agents/{bot.id}", budget))


def exhaust(team, bot):
    allow(team, bot, dailyBudgetUsd=1)
    spend(bot, costUsd=1)


def days_pass(days=1):
    UsageReport.objects.update(created_at=F("created_at") - timedelta(days))
    Agent.objects.update(over_budget_until=F("over_budget_until") - timedelta(days))
