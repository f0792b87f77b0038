"""The list of issues, and the page of one."""

from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse

from reviews.actors import Actor
from reviews.models import OPEN, Agent, Issue, Membership, Priority, Status
from reviews.models.base import nobody
from reviews.models.issues import co_reviewed_by
from reviews.models.waits import STUCK
from reviews.queries import board, history, issues, queue
from reviews.queries.identifiers import identified
from reviews.queries.search import search
from reviews.queries.work import needs
from reviews.refusals import Code, Refusal, not_found
from tracker.admin import cells, listing
from tracker.admin.access import actor_of, status_of
from tracker.admin.base import DeskAdmin
from tracker.admin.forms import as_choice
from tracker.admin.markdown import Renderer
from tracker.admin.pages import change_page, issue_page
from tracker.admin.pages.finding_forms import AddFinding, ReplyToFinding
from tracker.admin.pages.holds import CASCADES
from tracker.admin.pages.issue_forms import (
    STATUSES,
    Buttons,
    EditIssue,
    EditPolicy,
    NewIssue,
)
from tracker.admin.pages.link_forms import LinkPullRequest, OpenPullRequest, UnlinkPullRequest
from tracker.admin.pages.review_forms import DismissFlag, HandOn, WithdrawApproval
from tracker.admin.pages.waits import AnswerQuestion, Retry, RetryAll
from tracker.admin.pickers import agent_labels

URGENT = (Priority.CRITICAL, Priority.HIGH)
# The domain words these for agents.
STALE = {
    Code.STAGE_CHANGED: "The review moved on after you opened this page, so nothing was done.",
    Code.ISSUE_LOCKED: "Another run took the lock after you opened this page, so nothing was done.",
}


def _statuses(actor: Actor) -> listing.Options:
    return {
        "open": ("Open", Q(status__in=OPEN)),
        **{value: (label, Q(status=value)) for value, label in STATUSES},
        **{kind.value: (f"In review: {kind.value} stage", board.at_stage(kind)) for kind in board.STAGES},
    }


def _assignees(actor: Actor) -> listing.Options:
    members = Membership.objects.filter(company__in=actor.company_ids).exclude(user=actor.user_id)
    people = members.order_by("user__username").values_list("user_id", "user__username")
    own_agents = Agent.objects.filter(company__in=actor.company_ids).order_by("name", "created_at")
    agents = agent_labels(own_agents.select_related("company"), among_people=True)
    return {
        "me": ("Me", Q(assignee_user=actor.user_id)),
        "nobody": ("Nobody", nobody("assignee")),
        "people": ("Any person", Q(assignee_user__isnull=False)),
        "agents": ("Any agent", Q(assignee_agent__isnull=False)),
        **{f"user:{id}": (name, Q(assignee_user=id)) for id, name in people},
        **{f"agent:{id}": (label, Q(assignee_agent=id)) for id, label in agents.items()},
    }


def _views(actor: Actor) -> listing.Options:
    return {
        "waiting": ("Waiting for you", Q(pinned_user=actor.user_id) | co_reviewed_by(actor.user_id)),
        "needing": ("Questions and stuck, for you", needs(actor.user_id)),
        "stuck": ("Stuck", Q(waiting_reason__in=STUCK, waiting_user__isnull=False)),
        "yours": ("Assigned to you", Q(assignee_user=actor.user_id)),
        "flagged": ("Flagged for you", Q(flagged_user=actor.user_id)),
        "escalated": ("Escalated", Q(escalated=True)),
        "locked": ("Locked", Q(lock__run__isnull=False)),
        "held": ("On hold", Q(hold__isnull=False)),
        "unassigned": ("Unassigned", nobody("assignee") & ~Q(status=Status.CANCELLED)),
    }


class IssueAdmin(DeskAdmin[Issue]):
    is_large = True
    ordering = ("-number",)
    search_help_text = "Words, an identifier, or label:name"
    related = ("assignee_agent", "assignee_user")
    filters = (
        listing.pick("status", _statuses),
        listing.pick("assignee", _assignees),
        listing.by_choice("priority", Priority.choices),
        listing.pick("show", _views),
    )
    columns = {
        "Issue": lambda issue: cells.link(issue),
        "Status": lambda issue: cells.pill("escalated" if issue.escalated else issue.status),
        "Priority": lambda issue: (cells.pill if issue.priority in URGENT else cells.words)(issue.priority),
        "Labels": lambda issue: ", ".join(issue.labels),
        "Assignee": lambda issue: cells.who(issue.assignee_agent, issue.assignee_user),
        "Updated": lambda issue: cells.when(issue.updated_at),
    }
    add_form = NewIssue
    action_forms = {
        "change": EditIssue,
        "policy": EditPolicy,
        "finding": AddFinding,
        "reply": ReplyToFinding,
        "open": OpenPullRequest,
        "link": LinkPullRequest,
        "unlink": UnlinkPullRequest,
        "delegate": HandOn,
        "withdraw": WithdrawApproval,
        "dismiss": DismissFlag,
        "answer": AnswerQuestion,
        "retry": Retry,
        **CASCADES,
    }

    def visible(self, actor: Actor) -> QuerySet[Issue]:
        return issues.visible_issues(actor).defer(*issues.LONG_TEXTS)

    def find(self, request: HttpRequest, reference: str) -> Issue:
        rows = issues.with_holders(issues.visible_issues(actor_of(request)).filter(issues.named(reference)))
        for issue in rows.select_related(*self.related, "company", "responsible_user", "lock__run__agent"):
            return issue
        raise not_found("issue")

    def get_search_results(self, request: HttpRequest, rows: QuerySet[Issue], text: str) -> tuple[Any, bool]:
        if text.startswith("label:"):
            return issues.labelled(rows, text.removeprefix("label:").split(",")), False
        return search(rows, text, actor_of(request).company_ids) if text else rows, False

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        own = [path("<reference>/news/", guard(self.news_view)), path("<reference>/diff/", guard(self.diff_view))]
        return [*own, path("retry/", guard(self.retry_all_view)), *super().get_urls()]

    def retry_all_view(self, request: HttpRequest) -> HttpResponse:
        handed = queue.handed_to(actor_of(request))
        return self.form_view(request, RetryAll, handed, f"{handed.count()} handed to you", reverse("admin:index"))

    def list_view(self, request: HttpRequest) -> HttpResponse:
        """An identifier leads straight to its issue, in whichever of the person's companies it is."""
        if issue := identified(actor_of(request), request.GET.get("q", "").strip()):
            return HttpResponseRedirect(cells.url_of(issue))
        return super().list_view(request)

    def news_view(self, request: HttpRequest, reference: str) -> HttpResponse:
        newest = history.last_event_id(issues.find_issue(actor_of(request), reference).id)
        has_news = newest != listing.whole_number(request.GET.get("seen", ""))
        return TemplateResponse(request, "desk/news.html", {"has_news": has_news})

    def diff_view(self, request: HttpRequest, reference: str) -> HttpResponse:
        issue = self.find(request, reference)
        context = change_page.part(issue, request.GET)
        return self.render(
            request,
            "desk/change_page.html",
            title="The change",
            subtitle=str(issue),
            home=cells.url_of(issue),
            **context,
        )

    def page_view(self, request: HttpRequest, reference: str) -> HttpResponse:
        issue = self.find(request, reference)
        if request.method != "POST":
            return self._show(request, issue)
        form = Buttons(actor_of(request), issue, request.POST)
        try:
            if not form.is_valid():
                problems = (f"{name.capitalize()}: {errors[0]}" for name, errors in form.errors.items())
                raise Refusal(Code.INVALID_REQUEST, " ".join(problems))
            done = form.perform()
        except Refusal as refusal:
            return self._show(
                request,
                self.find(request, reference),
                status_of(refusal),
                why=STALE.get(refusal.code, refusal.message),
                typed=request.POST.get("text", ""),
                news_after=form.cleaned_data.get("last_event"),
            )
        done.tell(request)
        return HttpResponseRedirect(done.url or f"{cells.url_of(issue)}?done")

    def _show(
        self, request: HttpRequest, issue: Issue, status: int = 200, news_after: int | None = None, **more: Any
    ) -> HttpResponse:
        actor, (snapshot,) = actor_of(request), issues.snapshots([issue])
        context = issue_page.context(actor, snapshot, listing.whole_number(request.GET.get("before", "")), request.GET)
        context |= change_page.context(actor, issue, request.GET, Renderer())
        return self.render(
            request,
            "desk/issue.html",
            status,
            title=str(issue),
            buttons={each.url.split("/")[-2]: each for each in self.buttons(actor, issue)},
            assignees=Buttons(actor, issue).fields["assignee"],
            assignee=as_choice(issue.assignee),
            news=[entry for entry in context["timeline"] if news_after and entry.event.id > news_after],
            news_url=f"{cells.url_of(issue, 'news')}?seen={context['last_event']}",
            next_issue="done" in request.GET and not context["is_pinned"] and queue.waiting_for(actor).rows[:1],
            **context,
            **more,
        )
