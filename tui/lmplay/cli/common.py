"""Options and output that several commands share."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from lmcore.errors import LmError
from lmcore.limits import MAX_PROMPT
from lmplay.drawing.plain import as_csv_text, visible


def complete_model(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from lmcore import store

    return [name for name in store.shipped_names() + store.own_names() if name.startswith(typed)]


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option(
        "--lang", type=click.Choice(["en", "zh"]), help="Whose models to use, without --model."
    )(command)
    return click.option(
        "--model",
        "names",
        metavar="NAME",
        multiple=True,
        shell_complete=complete_model,
        help="A model's name or folder, or hf:NAME; repeat it for several.",
    )(command)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON only.")
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")


def model_names(names: Sequence[str], lang: str | None, text: str = "") -> list[str]:
    """The named models, or else the four main ones of the language. All must exist."""
    from lmcore import store
    from lmplay.state.session import language_of

    found = language_of(text)
    default = lang or (found if found and found in store.languages() else "en")
    chosen = list(dict.fromkeys(names)) or store.default_names(default)
    for name in chosen:
        store.find(name)
    return chosen


def read_prompt(text: str) -> str:
    """`-` is standard input, less the line end that `echo` adds."""
    if text == "-":
        from lmcore.text.reading import decode

        data = sys.stdin.buffer.read(4 * MAX_PROMPT + 4)
        text = decode(data, "standard input").content.removesuffix("\n") if data.strip() else ""
    if len(text) > MAX_PROMPT:
        raise LmError(f"the text is over the limit of {MAX_PROMPT:,} characters")
    return text.encode(errors="replace").decode()  # arguments can hold bytes that are not text


def warn_of_no_chance(name: str) -> None:
    click.echo(visible(f"{name} never saw this context, so no word has a chance"), err=True)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(msgspec.json.encode(value))


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """Aligned by terminal cells, with a bold first row. `right` lists the columns of figures."""
    from rich.cells import cell_len

    shown = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]
    for number, row in enumerate(shown):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            g + c if i in right else c + g for i, (c, g) in enumerate(zip(row, gaps, strict=True))
        ]
        click.secho("  ".join(cells).rstrip(), bold=number == 0 or None)


def print_rows(
    rows: list[dict[str, Any]], shown: dict[str, str], as_json: bool, as_csv: bool
) -> None:
    """A result with a row a model. `shown` has the columns of its table, with their formats."""
    if as_json:
        print_json({"models": rows})
    elif as_csv:
        print_csv([list(shown), *([row.get(column) for column in shown] for row in rows)])
    else:
        cells = [
            ["" if (v := row.get(c)) is None else format(v, shown[c]) for c in shown]
            for row in rows
        ]
        figures = [index for index, form in enumerate(shown.values()) if form]
        print_table([[column.replace("_", " ") for column in shown], *cells], right=figures)


def print_csv(rows: Iterable[Sequence[Any]]) -> None:
    sys.stdout.write(as_csv_text(rows))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal. Call it with the share that is done."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(visible(title), total=1)
        yield lambda done: bar.update(task, completed=done)
