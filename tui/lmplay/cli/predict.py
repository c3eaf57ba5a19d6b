"""`lmplay predict`: the Compare screen without the screen."""

from itertools import zip_longest
from pathlib import Path

import click

from lmcore.errors import LmError
from lmcore.limits import MAX_TOP
from lmplay.cli.common import (
    csv_option,
    json_option,
    model_names,
    model_options,
    print_csv,
    print_json,
    print_table,
    read_prompt,
    warn_of_no_chance,
)
from lmplay.drawing.plain import percent, token_label, visible
lazy from lmcore import api
lazy from lmcore.text.reading import read_file


@click.command()
@click.argument("text")
@model_options
@click.option("--top", type=click.IntRange(1, MAX_TOP), default=10, help="How many candidates.")
@click.option("--tokens", "raw", is_flag=True, help="Raw tokens in place of whole words.")
@click.option("--document", type=click.Path(path_type=Path), help="A file to retrieve from.")
@click.option("--weight", type=click.FloatRange(0, 1), default=0.3, help="Of the passages' N-gram.")
@json_option
@csv_option
def predict(
    text: str,
    names: tuple[str, ...],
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
    text = read_prompt(text)
    passages = api.Document(read_file(document).content).search(text) if document else ()
    models = [api.load(name) for name in model_names(names, lang, text)]
    bundles = [model.bundle for model in models]
    found = [
        api.next_tokens(model, text, top)
        if raw
        else api.next_words_with(model, text, passages, weight, top)
        for model in models
    ]
    if as_csv and not as_json:
        listed = [
            (bundle.name, rank, c.word, c.adds, c.probability)
            for bundle, prediction in zip(bundles, found, strict=True)
            for rank, c in enumerate(prediction.candidates, start=1)
        ]
        print_csv([("name", "rank", "word", "adds", "probability"), *listed])
        return
    if as_json:
        answers = [
            {
                "name": bundle.name,
                "family": bundle.card.family,
                "candidates": prediction.candidates,
                "other": prediction.other,
                "tokens": prediction.tokens,
                "seen_tokens": prediction.seen_tokens,
            }
            for bundle, prediction in zip(bundles, found, strict=True)
        ]
        print_json({"models": answers} | ({"passages": passages} if document else {}))
        return
    for passage in passages:
        click.secho(visible(passage), dim=True)
    rows = [[cell for bundle in bundles for cell in (bundle.name, "", "")]]
    for candidates in zip_longest(*(prediction.candidates for prediction in found)):
        rows.append([])
        for c in candidates:
            word = "" if c is None else token_label(c.word) if raw else c.word
            rows[-1] += [word, percent(c.probability), ""] if c else ["", "", ""]
    rows.append([cell for p in found for cell in ("(other)", percent(round(p.other, 6)), "")])
    print_table(rows, right=range(1, len(rows[0]), 3))
    for bundle, prediction in zip(bundles, found, strict=True):
        if not prediction.candidates:
            warn_of_no_chance(bundle.name)
