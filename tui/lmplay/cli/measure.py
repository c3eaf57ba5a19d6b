"""`lmplay score` and `lmplay pairs`: how well models predict a text."""

from itertools import chain
from pathlib import Path
from typing import Any

import click
lazy import msgspec

from lmplay.cli.common import (
    csv_option,
    json_option,
    model_names,
    model_options,
    print_rows,
    progress_bar,
)
lazy from lmcore import api
lazy from lmcore.evaluation.accuracy import unknown_tokens
lazy from lmcore.evaluation.scoring import cut_alike
lazy from lmcore.store import card_of
lazy from lmcore.text.pairs import read_pairs
lazy from lmcore.text.reading import read_file
lazy from lmcore.text.wrapping import unwrap

file_argument = click.argument("file", type=click.Path(path_type=Path))
encoding_option = click.option(
    "--encoding", help="The file's encoding, where it is not detected rightly."
)


@click.command()
@file_argument
@model_options
@encoding_option
@json_option
@csv_option
def score(
    file: Path,
    names: tuple[str, ...],
    lang: str | None,
    encoding: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print each model's perplexity and bits per byte on FILE.

    Only bits per byte can be compared between models with different tokenizers.
    """
    text, rows = read_file(file, encoding).content, list[dict[str, Any]]()
    chosen = model_names(names, lang, text)
    with_end = cut_alike(map(card_of, chosen))
    for name in chosen:
        model = api.load(name)
        with progress_bar(name) as advance:
            found = api.score(model, unwrap(text, model.bundle.card.cut), advance, with_end)
        problem = model.bundle.card.caveat(found.unknown)
        note = (
            f"no chance for {found.impossible}"
            if found.impossible
            else problem and f"not comparable: it {problem}"
        )
        about = {"name": name, "family": model.bundle.card.family}
        rows.append(
            about | msgspec.structs.asdict(found) | {"comparable": not problem, "note": note}
        )
    shown = {
        "name": "",
        "family": "",
        "tokens": ",",
        "perplexity": ",.2f",
        "bits_per_byte": ".4f",
        "note": "",
    }
    print_rows(rows, shown, as_json, as_csv)


@click.command()
@file_argument
@click.option("--good", metavar="COLUMN", help="The good sentences' heading, or number from 1.")
@click.option("--bad", metavar="COLUMN", help="The bad sentences' heading, or number from 1.")
@model_options
@encoding_option
@json_option
@csv_option
def pairs(
    file: Path,
    good: str | None,
    bad: str | None,
    names: tuple[str, ...],
    lang: str | None,
    encoding: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print how often each model prefers the good sentence of a pair.

    FILE is a table (CSV, TSV, .xlsx, JSON or JSON Lines) with columns named good and bad,
    or with the good sentence first, or a published set such as BLiMP.
    """
    found, rows = read_pairs(file, encoding, good, bad), []
    for name in model_names(names, lang, found[0][0]):
        model = api.load(name)
        accuracy = api.pair_accuracy(model, found)
        rows.append(
            {
                "name": name,
                "family": model.bundle.card.family,
                "pairs": len(found),
                "accuracy": accuracy,
                "note": model.bundle.card.caveat(unknown_tokens(model, chain(*found))),
            }
        )
    print_rows(
        rows,
        {"name": "", "family": "", "pairs": ",", "accuracy": ".1%", "note": ""},
        as_json,
        as_csv,
    )
