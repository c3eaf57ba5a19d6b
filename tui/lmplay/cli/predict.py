"""`lmplay predict`: the Compare screen without the screen."""

from collections.abc import Callable
from pathlib import Path

import click

from lmcore.errors import LmError
from lmcore.text.percent import percent
from lmplay.cli import common
from lmplay.drawing.plain import token_label, visible
lazy from lmcore import api

KEYS = "candidates", "other", "tokens", "seen_tokens"  # of a prediction, in JSON


@click.command()
@click.argument("text")
@common.model_options
@common.top_option
@click.option("--tokens", "raw", is_flag=True, help="Raw tokens in place of whole words.")
@click.option("--document", type=click.Path(path_type=Path), help="A file to retrieve from.")
@click.option("--weight", type=click.FloatRange(0, 1), default=0.3, help="Of the passages' N-gram.")
@common.table_options
def predict(
    text: str,
    names: common.Names,
    lang: str | None,
    top: int,
    raw: bool,
    document: Path | None,
    weight: float,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print each model's likeliest next words after TEXT."""
    if raw and document:
        raise LmError("retrieval works on whole words: give --tokens or --document, not both")
    text = common.read_prompt(text)
    passages = api.Document(api.read_file(document).content).search(text) if document else ()
    rows = []
    for model in common.load_models(names, lang, text):
        if raw:
            found = api.next_tokens(model, text, top)
        else:
            found = api.next_words_with(model, text, passages, weight, top)
        rows.append(common.row_of(model, **{key: getattr(found, key) for key in KEYS}))
    if as_json:
        common.print_json({"models": rows} | ({"passages": passages} if document else {}))
    elif as_csv:
        ranked = [(row["name"], *pair) for row in rows for pair in enumerate(row["candidates"], 1)]
        listed = [(name, rank, c.word, c.adds, c.probability) for name, rank, c in ranked]
        common.print_csv([("name", "rank", "word", "adds", "probability"), *listed])
    else:
        for passage in passages:
            click.secho(visible(passage), dim=True)
        _print_side_by_side(rows, token_label if raw else str)


def _print_side_by_side(rows: list[common.Row], label: Callable[[str], str]) -> None:
    """Each model has three columns: its words, their probabilities, and a gap."""
    height = max(len(row["candidates"]) for row in rows)
    table: list[list[str]] = [[] for _line in range(height + 2)]
    for row in rows:
        words = [(label(c.word), percent(c.probability)) for c in row["candidates"]]
        words += [("", "")] * (height - len(words))
        column = [(row["name"], ""), *words, ("(other)", percent(round(row["other"], 6)))]
        for line, cells in zip(table, column, strict=True):
            line += [*cells, ""]
    common.print_table(table, right=range(1, 3 * len(rows), 3))
    for row in rows:
        if not row["candidates"]:
            common.warn_of_no_chance(row["name"])
