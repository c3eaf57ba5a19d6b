"""The command line's help and errors in the person's language."""

import inspect
from collections.abc import Iterator

import click

from lmcore import language
from lmcore.language import _, later
lazy from lmplay.state import preferences

FOR_PROGRAMS = "--json", "--csv"  # what a program reads is the same in every locale

# Those of click's own messages that our commands can bring about.
CLICKS = (
    later("Usage:"),
    later("Options"),
    later("Commands"),
    later("Show this message and exit."),
    later("Missing command."),
    later("Missing argument"),
    later("Missing option"),
    later("No such option {name!r}."),
    later("No such command {name!r}."),
    later("Did you mean {possibility}?"),
    later("(Did you mean one of: {possibilities}?)"),
    later("Got unexpected extra argument ({args})"),
    later("Got unexpected extra arguments ({args})"),
    later("Option {name!r} does not take a value."),
    later("Option {name!r} requires an argument."),
    later("Invalid value for {param_hint}: {message}"),
    later("{value!r} is not one of {choices}."),
    later("{value!r} is not a valid {number_type}."),
    later("{value} is not in the range {range}."),
    later("{name} {filename!r} does not exist."),
    later("{name} {filename!r} is a file."),
    later("{name} {filename!r} is a directory."),
    later("default: {default}"),
    later("env var: {var}"),
)


def take_up_language(root: click.Command, arguments: list[str]) -> None:
    if any(flag in arguments for flag in FOR_PROGRAMS):
        return
    language.current = preferences.spoken()
    if language.current == "en":
        return
    # click looks its messages up with gettext, which reads only compiled catalogues.
    for module in (
        click.core,
        click.decorators,
        click.exceptions,
        click.formatting,
        click.parser,
        click.types,
    ):
        vars(module).update(_=_, ngettext=lambda one, many, n: _(one if n == 1 else many))
    for holder, field, text in help_texts(root):
        setattr(holder, field, _(text))


def help_texts(command: click.Command) -> Iterator[tuple[object, str, str]]:
    """Each with the command or option that holds it, and the name of its field."""
    for holder in command, *command.params:
        for field in "help", "prompt":
            if isinstance(text := getattr(holder, field, None), str) and text:
                yield holder, field, inspect.cleandoc(text)
    for subcommand in getattr(command, "commands", {}).values():
        yield from help_texts(subcommand)
