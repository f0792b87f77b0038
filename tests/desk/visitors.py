"""A person at the desk, without a browser: forms are read from the page and sent as a browser would send them."""

import re
from html import unescape
from html.parser import HTMLParser

from django.test import Client

from reviews.actions.sweep import sweep
from reviews.models import Person
from reviews.models.forges import WebhookSource
from tracker.demo.sample_data import populate
from tracker.jobs.forges import process


def fill(team):
    admin = Person.objects.filter(id=team.admin.id)
    admin.update(is_superuser=True)  # as the demo's is
    populate(team.company.id)
    admin.update(is_superuser=False)
    process(str(WebhookSource.objects.latest("created_at").id))
    sweep()


def at(kind, id="", action=""):
    return "".join(f"{part}/" for part in ("/admin/reviews", kind, id, action) if part)


def next_part(page, name):
    """The query that leads on in one of the page's lists."""
    return unescape(re.search(f'href="([^"]*)" aria-label="Next {name}"', page.html)[1])


class Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms, self.open, self.in_template = [], None, False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.in_template |= tag == "template"
        name = attrs.get("name")
        if tag == "form":
            self.forms.append({"fields": {}, "buttons": {}})
        if self.in_template or not self.forms:
            return
        fields = self.forms[-1]["fields"]
        if tag == "input" and name and (attrs.get("type") != "checkbox" or "checked" in attrs):
            value = attrs.get("value", "on" if attrs.get("type") == "checkbox" else "")
            fields.setdefault(name, []).append(re.sub("[\r\n]", "", value))
        elif tag in ("select", "textarea") and name:
            self.open, fields[name] = (tag, name), []
        elif tag == "option" and ("selected" in attrs or not fields[self.open[1]]):
            fields[self.open[1]] = [attrs["value"]]
        elif tag == "button" and name == "do":
            self.forms[-1]["buttons"][attrs["value"]] = "disabled" not in attrs

    def handle_data(self, text):
        if self.open and self.open[0] == "textarea":
            self.forms[-1]["fields"][self.open[1]] = [re.sub("\r\n?|\n", "\r\n", text.removeprefix("\n"))]

    def handle_endtag(self, tag):
        self.in_template &= tag != "template"
        if tag in ("select", "textarea"):
            self.open = None


class Page:
    def __init__(self, client, response, url):
        self.client, self.response, self.status = client, response, response.status_code
        self.url = response.redirect_chain[-1][0] if response.redirect_chain else url
        self.html = response.content.decode()
        self.text = " ".join(unescape(re.sub("<i .*?</i>|<[^>]*>", " ", self.html)).split())
        self.forms = Forms(self.html).forms

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"{self.status} {self.text}"

    @property
    def buttons(self):
        """By name, whether each button of an issue's page can be pressed."""
        return {name: usable for form in self.forms for name, usable in form["buttons"].items()}

    @property
    def fields(self):
        return {name: values[0] for form in self.forms for name, values in form["fields"].items() if values}

    @property
    def warning(self):
        """The message about what was just done, unless it is green."""
        return unescape(" ".join(re.findall('<p class="notice wait" role="status">(.*?)</p>', self.html)))

    @property
    def secrets(self):
        return [unescape(text) for text in re.findall("<output[^>]*>(.*?)</output>", self.html)]

    def send(self, **changes):
        """Sends the last form, or the one with the button `do`."""
        form = next((form for form in self.forms if changes.get("do") in form["buttons"]), self.forms[-1])
        data = {name: value for name, value in (form["fields"] | changes).items() if value is not None}
        return Page(self.client, self.client.post(self.url, data, follow=True), self.url)


class Visitor:
    def __init__(self, member):
        self.client = Client()
        self.client.force_login(member.person, "django.contrib.auth.backends.ModelBackend")

    def open(self, url):
        return Page(self.client, self.client.get(url, follow=True), url)

    def post(self, url, /, **data):
        return Page(self.client, self.client.post(url, data, follow=True), url)
