"""`baton login`, `baton logout` and `baton whoami`."""

import click

from tracker.cli.everyday import json_option, print_json, read_secret, say
from tracker.client import logins
from tracker.client.environment import address, identity, in_a_run, server_url, variable
from tracker.client.errors import ClientError
from tracker.client.http import Client, Json, is_local
from tracker.client.text import one_line
from tracker.client.verbs import Verbs, is_company


@click.command()
@click.argument("url", required=False)
@click.option("--company", help="The one that commands act in, if you belong to several.")
@json_option
def login(url: str | None, company: str | None, as_json: bool) -> None:
    """Check your key with the server at URL, and save both for later commands.

    The key is asked for, or read from standard input. Make one in the desk, on your own page, with "Make a key".

    \b
        baton login https://baton.example.com
        baton login https://baton.example.com < key.txt
    """
    _require_no_run()
    url = server_url() if url is None else address(url, "URL")
    if url.startswith("http:") and not is_local(url):
        say("This address is not https, so your key will cross the network unencrypted.", aside=True)
    token = read_secret(f"Your key for {url}").strip()
    if not logins.could_be_key(token):
        raise ClientError("That has spaces or other characters that no key has. Give the key alone.")
    verbs = Verbs(Client(url, token, if_rejected="Nothing was saved."), company)
    if verbs.me["type"] != "user":
        raise ClientError("That is an agent's key, and was not saved. Put it in BATON_AGENT_KEY.")
    saved = logins.Login(url, token, verbs.company_id if company else None)
    logins.save(saved)
    _print(verbs.me | {"url": url, "source": str(logins.path()), "company": saved.company}, as_json)
    for name in "BATON_TOKEN", "BATON_AGENT_KEY", "BATON_URL":
        if (value := variable(name)) and not (name == "BATON_URL" and value.rstrip("/") == url):
            say(f"{name} is set, and comes before this login. Unset it to use the login.", aside=True)


@click.command()
@json_option
def logout(as_json: bool) -> None:
    """Forget the saved login. Its key stays valid until you revoke it in the desk."""
    _require_no_run()
    had_one = logins.forget()
    if as_json:
        print_json({"loggedOut": had_one})
    else:
        say("Logged out. The key stays valid until you revoke it in the desk." if had_one else "No login was saved.")


@click.command()
@json_option
def whoami(as_json: bool) -> None:
    """Show whom commands act as, at which server, and where the key comes from."""
    found = identity()
    _print(
        found.client.get("/me") | {"url": found.client.url, "source": found.source, "company": found.company}, as_json
    )


def _print(me: Json, as_json: bool) -> None:
    if as_json:
        print_json(me)
        return
    name = one_line(f"the agent {me['name']}" if me["type"] == "agent" else me["name"])
    say(f"You are {name} at {me['url']}, with the key in {me['source']}.")
    for company in me["companies"]:
        is_chosen = len(me["companies"]) > 1 and me["company"] and is_company(me["company"], company)
        role = company["role"] + (", and commands act here" if is_chosen else "")
        say(f"  {company['issuePrefix']} ({one_line(company['name'])}): {role}")
    if len(me["companies"]) > 1 and not me["company"]:
        say("Choose a company with --company, with BATON_COMPANY_ID, or for good with `baton login --company`.")


def _require_no_run() -> None:
    if in_a_run():
        raise ClientError("A run has its own token, and leaves a person's login alone.")
