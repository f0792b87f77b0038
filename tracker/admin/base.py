"""The base of every model's admin: a list, a page for each row, and a form for each action.

The stock add, change and delete views save rows themselves, so none of them is routed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import urlencode

from django.contrib import admin
from django.contrib.auth import update_session_auth_hash
from django.db.models import F, Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst, slugify

from reviews.actors import Actor
from reviews.models import Company, Person
from reviews.queries.lookups import by_id
from reviews.queries.queue import administered_by
from reviews.refusals import Refusal, not_found
from tracker.admin import cells, listing, menu
from tracker.admin.access import actor_of, status_of, way_back, why_not
from tracker.admin.forms import ActionForm, Prose
from tracker.admin.pickers import company_labels

Row = TypeVar("Row", bound=Model)
Columns = Mapping[str, Callable[[Any], object]]

RELATED_ROWS = 20


@dataclass(frozen=True)
class Button:
    label: str
    url: str
    # Why the person may not use it.
    why: str = ""
    tone: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[tuple[str, object]]]
    more_url: str = ""
    # What "See all" pages through.
    whole: tuple[Columns, QuerySet[Any]] | None = None


def button(actor: Actor, form: type[ActionForm[Any]], row: Model, action: str, back: str = "") -> Button:
    url = cells.url_of(row, action) + (f"?{urlencode({'next': back})}" if back else "")
    return Button(form.label, url, why_not(form.authorize, actor, row), "danger" if form.tone == "danger" else "")


def table_of(title: str, columns: Columns, rows: Iterable[Any], more: str = "") -> Table:
    return Table(title, list(columns), [[(name, cell(row)) for name, cell in columns.items()] for row in rows], more)


class DeskAdmin(admin.ModelAdmin[Row]):
    # The path from a row to its company.
    company_path = "company"
    # A table that grows with the work is read one company at a time, which its indexes can serve.
    is_large = False
    # A sentence under the list's title.
    about = ""
    columns: Mapping[str, Callable[[Row], object]] = {}
    # What a row's page shows after its columns.
    facts: Mapping[str, Callable[[Row], object]] = {}
    filters: Sequence[type[admin.SimpleListFilter]] = ()
    related: Sequence[str] = ()
    # By the last part of their address.
    action_forms: Mapping[str, type[ActionForm[Row]]] = {}
    # Its subject is the company.
    add_form: type[ActionForm[Company]] | None = None
    page_template = "desk/page.html"

    def visible(self, actor: Actor) -> QuerySet[Row]:
        return self.model._default_manager.filter(**{f"{self.company_path}__in": actor.company_ids})

    def is_for(self, actor: Actor) -> bool:
        """Whether to offer this person the list."""
        return True

    def companies(self, actor: Actor) -> QuerySet[Company]:
        return Company.objects.filter(id__in=actor.company_ids).order_by("created_at")

    def find(self, request: HttpRequest, reference: str) -> Row:
        return by_id(self.get_queryset(request), reference, str(self.opts.verbose_name))

    def title_of(self, row: Row) -> str:
        return str(row)

    def sections(self, request: HttpRequest, row: Row) -> dict[str, Any]:
        """More for a row's page: `tables`, or whatever its own template needs."""
        return {}

    def table(self, request: HttpRequest, model: type[Model], title: str, which: Q, without: str = "") -> Table:
        """The first rows of another list, as that list shows them."""
        other: Any = self.admin_site.get_model_admin(model)
        related = other.get_queryset(request).filter(which).order_by(*other.ordering)
        columns = {name: cell for name, cell in other.columns.items() if name != without}
        rows = list(related[: RELATED_ROWS + 1])
        shown = table_of(title, columns, rows[:RELATED_ROWS])
        more = f"?all={slugify(title)}" if len(rows) > RELATED_ROWS else ""
        return Table(title, shown.headings, shown.rows, more, (columns, related))

    def render(self, request: HttpRequest, template: str, status: int = 200, **context: Any) -> HttpResponse:
        crumb = Button(capfirst(str(self.opts.verbose_name_plural)), cells.list_url(self.model))
        shown = {**self.admin_site.each_context(request), "crumb": crumb, **context}
        return TemplateResponse(request, template, shown, status=status)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Row]:
        rows = self.visible(actor_of(request))
        return rows.select_related(*self.related) if self.related else rows

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        def options(actor: Actor) -> listing.Options:
            labels = company_labels(self.companies(actor))
            return {str(id): (label, Q(**{self.company_path: id})) for id, label in labels.items()}

        return [listing.pick("company", options), *self.filters]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[listing.Listing]:
        return listing.Listing

    def has_change_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        """The stock list asks, which would cost two queries."""
        return False

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return {}

    def get_urls(self) -> list[URLPattern]:
        guard, name = self.admin_site.admin_view, f"reviews_{self.opts.model_name}"
        return [
            path("", guard(self.list_view), name=f"{name}_changelist"),
            path("add/", guard(self.new_view), name=f"{name}_add"),
            path("<reference>/", guard(self.page_view), name=f"{name}_page"),
            path("<reference>/<action>/", guard(self.action_view)),
        ]

    def list_view(self, request: HttpRequest) -> HttpResponse:
        request.GET = listing.known_parameters(request.GET, self.get_list_filter(request))
        found = self.get_changelist_instance(request)
        rows, columns, parts = found.queryset, self.columns, []
        if self.is_large and "company" not in request.GET and len(ids := actor_of(request).company_ids) > 1:
            parts = [Q(**{self.company_path: id}) for id in ids]
            names = dict(cast(admin.SimpleListFilter, found.filter_specs[0]).lookup_choices)
            rows = rows.annotate(its_company=F(self.company_path))
            columns = {**columns, "Company": lambda row: names[str(vars(row)["its_company"])]}
        page = listing.page_of(rows, found.page_num, parts)
        return self.render(
            request,
            "desk/list.html",
            title=capfirst(str(self.opts.verbose_name_plural)),
            about=self.about,
            cl=found,
            page=page,
            table=table_of("", columns, page),
            buttons=self.list_buttons(actor_of(request)),
            crumb=menu.directory_of(self.model),
        )

    def list_buttons(self, actor: Actor) -> list[Button]:
        if not self.add_form:
            return []
        reasons = [why_not(self.add_form.authorize, actor, company) for company in self.companies(actor)]
        why = min(reasons, key=len, default="You are in no company yet.")
        return [Button(self.add_form.label, f"{cells.list_url(self.model)}add/", why, "primary")]

    def page_view(self, request: HttpRequest, reference: str) -> HttpResponse:
        row = self.find(request, reference)
        sections = self.sections(request, row)
        for table in sections.get("tables", ()):
            if table.whole and request.GET.get("all") == slugify(table.title):
                return self._whole_table(request, row, table.title, *table.whole)
        facts = [*list(self.columns.items())[1:], *self.facts.items()]
        return self.render(
            request,
            self.page_template,
            title=self.title_of(row),
            row=row,
            facts=[(name, value) for name, cell in facts if (value := cell(row))],
            buttons=self.buttons(actor_of(request), row),
            **sections,
        )

    def _whole_table(
        self, request: HttpRequest, row: Row, title: str, columns: Columns, rows: QuerySet[Any]
    ) -> HttpResponse:
        page = listing.page_of(rows, listing.page_number(request.GET))
        context: dict[str, Any] = {"title": title, "subtitle": self.title_of(row), "home": cells.url_of(row)}
        return self.render(request, "desk/whole_table.html", page=page, table=table_of("", columns, page), **context)

    def buttons(self, actor: Actor, row: Row) -> list[Button]:
        return [button(actor, form, row, name) for name, form in self.action_forms.items() if form.applies(row)]

    def new_view(self, request: HttpRequest) -> HttpResponse:
        """A form's choices depend on the company, so that is asked first."""
        if not self.add_form:
            raise not_found("page")
        actor = actor_of(request)
        companies = self.companies(actor)
        if "company" in request.GET:
            company = by_id(companies, request.GET["company"], "company")
        elif len(companies) == 1:
            company = companies[0]
        else:
            labels = company_labels(companies)
            options = [
                Button(labels[each.id], f"?company={each.id}", why_not(self.add_form.authorize, actor, each))
                for each in companies
            ]
            return self.render(request, "desk/which_company.html", title=self.add_form.label, options=options)
        return self.form_view(request, self.add_form, company, company.name, cells.list_url(self.model))

    def action_view(self, request: HttpRequest, reference: str, action: str) -> HttpResponse:
        row = self.find(request, reference)
        if action in self.action_forms:
            return self.form_view(request, self.action_forms[action], row, self.title_of(row), cells.url_of(row))
        if action == "change" and request.method == "GET":  # the stock address of a row
            return HttpResponseRedirect(cells.url_of(row))
        raise not_found("page")

    def form_view(
        self, request: HttpRequest, kind: type[ActionForm[Any]], subject: object, subtitle: str, home: str
    ) -> HttpResponse:
        actor, home = actor_of(request), way_back(request) or home
        context: dict[str, Any] = {"title": kind.label, "subtitle": subtitle, "home": home}
        if why := why_not(kind.authorize, actor, subject):
            # Not the form again: its choices may name people whom this person is not to see.
            prose = [name for name, field in kind.base_fields.items() if isinstance(field, Prose)]
            typed = [text for name in prose if (text := request.POST.get(name))]
            return self.render(request, "desk/refused.html", 403, why=why, typed=typed, **context)
        form = kind(actor, subject, request.POST if request.method == "POST" else None)
        form.initial.update({name: request.GET[name] for name in kind.from_address if name in request.GET})
        if not form.is_valid():
            return self.render(request, "desk/form.html", 400 if form.is_bound else 200, form=form, **context)
        try:
            done = form.submit()
        except Refusal as refusal:
            return self.render(request, "desk/form.html", status_of(refusal), form=form, why=refusal.message, **context)
        if isinstance(subject, Person) and subject == request.user and subject.password != request.user.password:
            update_session_auth_hash(request, subject)  # a new password ends the person's other sessions only
        if done.secrets:
            context["home"] = done.url or home
            return self.render(request, "desk/secret.html", done=done, **context)
        done.tell(request)
        return HttpResponseRedirect(done.url or home)


class AdminsOnly(DeskAdmin[Row]):
    """Webhooks hold what outsiders sent and where events go, so they are for a company's admins, as in the API."""

    def is_for(self, actor: Actor) -> bool:
        return bool(administered_by(actor))

    def visible(self, actor: Actor) -> QuerySet[Row]:
        return self.model._default_manager.filter(**{f"{self.company_path}__in": administered_by(actor)})
