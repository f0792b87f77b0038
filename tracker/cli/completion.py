"""`baton completion`, and what a shell is offered for issues, agents and people."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

import click
from click.shell_completion import CompletionItem, get_completion_class

from tracker.client.environment import identity
from tracker.client.errors import ClientError
from tracker.client.text import one_line
from tracker.client.verbs import Verbs

PATIENCE_SECONDS = 1
ISSUES_OFFERED = 100
Offers = Iterable[tuple[str, str]]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, issues and names. Load it as your shell starts:

    \b
        eval "$(baton completion bash)"    # in ~/.bashrc
        eval "$(baton completion zsh)"     # in ~/.zshrc, after compinit
        baton completion fish | source     # in ~/.config/fish/config.fish
    """
    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(context.find_root().command, {}, "baton", "_BATON_COMPLETE").source())


def _completer(
    offers: Callable[[Verbs], Offers],
) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        try:
            found = identity()
            client = replace(found.client, patience=0, timeout=PATIENCE_SECONDS)
            offered = list(offers(Verbs(client, context.params.get("company") or found.company)))
        except ClientError:
            return []
        return [
            CompletionItem(word, help=one_line(about)[:60] or None)
            for word, about in offered
            # A shell may put it on the command line unquoted.
            if word.casefold().startswith(typed.casefold()) and re.fullmatch(r"\w[\w.@+-]*", word)
        ]

    return complete


def _issues(*statuses: str) -> Callable[[Verbs], Offers]:
    return lambda verbs: (
        (issue["identifier"], issue["title"]) for issue in verbs.list_issues(statuses=statuses, limit=ISSUES_OFFERED)
    )


def _agents(verbs: Verbs) -> Offers:
    return ((agent["name"] if agent["name"].isalnum() else agent["urlKey"], agent["role"]) for agent in verbs.agents())


def _everyone(verbs: Verbs) -> Offers:
    return [("me", ""), *_agents(verbs), *((names[1], "person") for kind, names in verbs.everyone if kind == "user")]


open_issues = _completer(_issues("backlog", "todo", "in_progress", "in_review", "blocked"))
closed_issues = _completer(_issues("done", "cancelled"))
agents = _completer(_agents)
everyone = _completer(_everyone)
