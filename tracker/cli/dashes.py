"""Telling a text that starts with a dash, such as a bullet, from an option."""

import re

import click

# What somebody who means an option types, rightly or not: -x, -xyz, --name or --name=any value.
_OPTION = re.compile(r"-[A-Za-z?]\S*|-[^\W\d]|--+[^\W\d][^\s=]*(=.*)?", re.DOTALL)


def with_texts_last(command: click.Command, context: click.Context, words: list[str]) -> list[str]:
    """The command's words, with its arguments moved behind `--` if click would take one of them for an option."""
    if isinstance(command, click.Group):
        inner = command.get_command(context, words[0]) if words else None
        return [words[0], *with_texts_last(inner, context, words[1:])] if inner else words
    settings = command.context_settings
    if settings.get("ignore_unknown_options") or not settings.get("allow_interspersed_args", True):
        return words  # they are another program's
    valued = {
        name
        for option in command.params
        if isinstance(option, click.Option) and not (option.is_flag or option.count)
        for name in option.opts
    }
    options, arguments, rest = list[str](), list[str](), iter(words)
    for word in rest:
        if word == "--":
            arguments += rest
        elif not _is_option(word, valued):
            arguments.append(word)
        elif not _awaits_value(word, valued):
            options.append(word)
        elif (value := next(rest, None)) is None:
            return [*options, word]  # click says what is missing
        else:
            options += word, value
    has_dash = any(word.startswith("-") and word != "-" for word in arguments)
    return [*options, "--", *arguments] if has_dash else words


def _is_option(word: str, valued: set[str]) -> bool:
    has_its_value = word[:2] in valued and bool(word[2:3].strip())  # -d"Some text"
    was_not_split = len(parts := word.split()) == 2 and parts[0] in valued  # "--revision abc"
    return word.startswith("-") and (has_its_value or was_not_split or _OPTION.fullmatch(word) is not None)


def _awaits_value(option: str, valued: set[str]) -> bool:
    if option.startswith("--"):
        return option in valued
    # In a cluster such as -vn, the first that takes a value takes the rest.
    first = next((index for index, letter in enumerate(option) if index and f"-{letter}" in valued), None)
    return first == len(option) - 1
