"""Options, loading and printing that several commands share."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
import msgspec
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from lmcore.errors import LmError
from lmcore.language import LANGUAGES, _
from lmcore.limits import MAX_PROMPT, MAX_TOP
from lmcore.text.percent import percent
from lmplay.drawing.plain import as_csv_text, visible
lazy from lmcore import api, store
lazy from lmcore.text.reading import decode
lazy from lmplay.state.session import language_of

type Names = tuple[str, ...]
type Row = dict[str, Any]


def complete_model(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    return [name for name in store.shipped_names() + store.own_names() if name.startswith(typed)]


model_option = click.option(
    "--model",
    "names",
    metavar="NAME",
    multiple=True,
    shell_complete=complete_model,
    help="A model's name or folder, or hf:NAME; repeat it for several.",
)
lang_option = click.option(
    "--lang", type=click.Choice(list(LANGUAGES)), help="Whose models to use, without --model."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON only.")
exact_option = click.option(
    "--exact", is_flag=True, help="Compute a guest in float32, which is slower."
)
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")


top_option = click.option(
    "--top", type=click.IntRange(1, MAX_TOP), default=10, help="How many candidates."
)


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return model_option(lang_option(command))


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return json_option(csv_option(command))


def model_names(
    names: Sequence[str], lang: str | None, text: str = "", family: str = ""
) -> list[str]:
    """The named models, or else the language's main four, or its one of a family."""
    found = language_of(text)
    default = lang or (found if found and found in store.languages() else "en")
    chosen = list(dict.fromkeys(names)) or (
        [f"{default}/{family}"] if family else store.default_names(default)
    )
    for name in chosen:
        store.find(name)
    return chosen


def load_models(
    names: Sequence[str], lang: str | None, text: str = "", exact: bool = True, family: str = ""
) -> Iterator[api.Reader]:
    """One at a time, as they are asked for."""
    return (api.load(name, exact) for name in model_names(names, lang, text, family))


def row_of(model: api.Reader, **results: object) -> Row:
    """Every result begins by saying whose it is."""
    return {"name": model.bundle.name, "family": model.bundle.card.family} | results


def read_prompt(text: str) -> str:
    """`-` is standard input, less the line end that `echo` adds."""
    if text == "-":
        data = sys.stdin.buffer.read(4 * MAX_PROMPT + 4)
        text = decode(data, "standard input").content.removesuffix("\n") if data.strip() else ""
    if len(text) > MAX_PROMPT:
        raise LmError("the text is over the limit of {limit:,} characters", limit=MAX_PROMPT)
    return text.encode(errors="replace").decode()  # arguments can hold bytes that are not text


def warn_of_no_chance(name: str) -> None:
    click.echo(
        visible(_("{name} never saw this context, so no word has a chance", name=name)), err=True
    )


def show(text: str) -> None:
    """A model can write control characters, which must never reach a terminal."""
    sys.stdout.write(re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda found: visible(found[0]), text))
    sys.stdout.flush()


def print_json(value: Any) -> None:
    click.echo(msgspec.json.encode(value, enc_hook=lambda array: array.tolist()))


def print_csv(rows: Iterable[Sequence[Any]]) -> None:
    sys.stdout.write(as_csv_text(rows))


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """Aligned by terminal cells, with a bold first row. `right` lists the columns of figures."""
    shown = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]
    for number, row in enumerate(shown):
        for index, cell in enumerate(row):
            gap = " " * (widths[index] - cell_len(cell))
            row[index] = gap + cell if index in right else cell + gap
        click.secho("  ".join(row).rstrip(), bold=number == 0 or None)


def print_rows(rows: list[Row], figures: dict[str, str], as_json: bool, as_csv: bool) -> None:
    """A row a model. A table has its name, family and note, and the `figures` in their formats."""
    columns = ["name", "family", *figures, "note"]

    def cell(row: Row, column: str) -> str:
        return "" if row.get(column) is None else format(row[column], figures.get(column, ""))

    if as_json:
        print_json({"models": rows})
    elif as_csv:
        print_csv([columns, *([row.get(column) for column in columns] for row in rows)])
    else:
        headings = [column.replace("_", " ") for column in columns]
        cells = [[cell(row, column) for column in columns] for row in rows]
        print_table([headings, *cells], right=range(2, 2 + len(figures)))


def print_listed(
    rows: list[Row],
    headings: Sequence[str],
    listed: Sequence[Sequence[Any]],
    as_json: bool,
    as_csv: bool,
) -> None:
    """`listed` is the same as a table, whose last column is a probability or a cosine."""
    if as_json:
        print_json({"models": rows})
    elif as_csv:
        print_csv([headings, *listed])
    else:
        figure = percent if headings[-1] == "probability" else "{:.3f}".format
        table = [[*map(str, row[:-1]), figure(row[-1])] for row in listed]
        print_table([headings, *table], right=[len(headings) - 1])


def bars(*columns: Any, quiet: bool = False, **options: Any) -> Progress:
    """Titled progress bars on standard error, if that is a terminal."""
    console, title = Console(stderr=True), TextColumn("{task.description}", markup=False)
    hidden = quiet or not console.is_terminal
    return Progress(title, *columns, console=console, transient=True, disable=hidden, **options)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Call it with the share that is done."""
    with bars(BarColumn(), TimeRemainingColumn()) as bar:
        task = bar.add_task(visible(title), total=1)
        yield lambda done: bar.update(task, completed=done)
