"""The `baton` command. A subcommand's module is imported only when it runs, so client commands never load Django."""

from pkgutil import resolve_name
from typing import NamedTuple

import click
from click.shell_completion import CompletionItem

from tracker.cli.dashes import with_texts_last


class Entry(NamedTuple):
    target: str
    summary: str


SECTIONS = {
    "Run a team": {
        "init": Entry("tracker.cli.team:init", "Write a first baton.toml for this repository."),
        "up": Entry("tracker.cli.up:up", "Run the team in baton.toml, and a server if there is none."),
        "apply": Entry("tracker.cli.team:apply", "Make the server agree with baton.toml."),
        "prompt": Entry("tracker.cli.team:prompt", "Print the prompt that an agent gets for an issue."),
    },
    "Run the server": {
        "serve": Entry("tracker.cli.serve:serve", "Start the database, the web server and the job worker."),
        "demo": Entry("tracker.cli.demo:demo", "Watch a contested review, or a whole team, on a scratch server."),
        "worker": Entry("tracker.cli.serve:worker", "Run background jobs, apart from the web server."),
        "backup": Entry("tracker.cli.backup:backup", "Write the whole installation to one file."),
        "restore": Entry("tracker.cli.backup:restore", "Load a backup into an empty database."),
        "manage": Entry("tracker.cli.manage:manage", "Run a Django management command."),
    },
    "Run agents": {
        "run": Entry("tracker.cli.run:run", "Run one command as a run of an agent."),
        "work": Entry("tracker.cli.work:work", "Wait for issues and run a command for each."),
        "mcp": Entry("tracker.cli.mcp:mcp", "Offer Baton's verbs to an MCP client."),
        "workspaces": Entry("tracker.cli.workspaces:workspaces", "Serve the workspace hook for git worktrees."),
    },
    "Everyday work": {
        "issue": Entry("tracker.cli.issue:issue", "Create, read, change, submit and review issues."),
        "import": Entry("tracker.cli.backlog:import_", "Bring in the issues of another tracker's export."),
        "export": Entry("tracker.cli.backlog:export", "Write all issues as JSON Lines or CSV."),
        "inbox": Entry("tracker.cli.inbox:inbox", "Show what waits for you."),
        "status": Entry("tracker.cli.status:status", "Show what is running, what waits and what is stuck."),
        "watch": Entry("tracker.cli.watch:watch", "Print what happens, as it happens."),
        "runs": Entry("tracker.cli.runs:runs", "List runs, and how they ended."),
        "logs": Entry("tracker.cli.logs:logs", "Print what an issue's runs have printed."),
        "cost": Entry("tracker.cli.cost:cost", "Show what runs have cost, by agent, issue or model."),
        "agent": Entry("tracker.cli.agent:agent", "Add, list, pause and resume agents."),
        "member": Entry("tracker.cli.member:member", "Add people."),
    },
    "Set up this terminal": {
        "login": Entry("tracker.cli.login:login", "Save a server's address and your key."),
        "logout": Entry("tracker.cli.login:logout", "Forget them."),
        "whoami": Entry("tracker.cli.login:whoami", "Show whom commands act as, and where."),
        "completion": Entry("tracker.cli.completion:completion", "Print the completion script for a shell."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = resolve_name(COMMANDS[cmd_name].target)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        return name, command, with_texts_last(command, ctx, words) if command else words

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """From the table, since click would import every command for its summary."""
        offered = [
            CompletionItem(name, help=each.summary) for name, each in COMMANDS.items() if name.startswith(incomplete)
        ]
        return offered + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, entries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, entry.summary) for name, entry in entries.items()])


@click.group(name="baton", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="baton-tracker")
def main() -> None:
    """Baton: an issue tracker back end for teams of AI agents."""
