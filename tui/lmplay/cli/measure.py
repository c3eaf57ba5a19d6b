"""`lmplay score` and `lmplay pairs`: how well models predict a text."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

from lmplay.cli.common import (
    csv_option,
    json_option,
    model_names,
    model_options,
    print_rows,
    progress_bar,
)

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
    import msgspec

    from lmcore import api
    from lmcore.text.reading import read_file

    text, rows = read_file(file, encoding).content, list[dict[str, Any]]()
    for name in model_names(names, lang, text):
        model = api.load(name)
        with progress_bar(name) as advance:
            found = api.score(model, text, advance)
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
@model_options
@encoding_option
@json_option
@csv_option
def pairs(
    file: Path,
    names: tuple[str, ...],
    lang: str | None,
    encoding: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print how often each model prefers the good sentence of a pair.

    FILE is BLiMP's JSON Lines, or two columns with the good sentence first.
    """
    from lmcore import api
    from lmcore.analysis.judging import unknown_tokens
    from lmcore.text.pairs import read_pairs
    from lmcore.text.reading import read_file

    found, rows = read_pairs(read_file(file, encoding)), []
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
