"""`lmplay predict`: the Compare screen without the screen."""

from itertools import zip_longest

import click

from lmcore.limits import MAX_TOP
from lmplay.cli.common import (
    json_option,
    model_names,
    model_options,
    print_json,
    print_table,
    read_prompt,
)
from lmplay.plain import percent, token_label


@click.command()
@click.argument("text")
@model_options
@click.option("--top", type=click.IntRange(1, MAX_TOP), default=10, help="How many candidates.")
@click.option("--tokens", "raw", is_flag=True, help="Raw tokens in place of whole words.")
@json_option
def predict(
    text: str, names: tuple[str, ...], lang: str | None, top: int, raw: bool, as_json: bool
) -> None:
    """Print each model's likeliest next words after TEXT."""
    from lmcore import store
    from lmcore.analysis.candidates import next_tokens, next_words
    from lmcore.analysis.reader import Reader

    text = read_prompt(text)
    bundles = [store.load(name) for name in model_names(names, lang, text)]
    found = [(next_tokens if raw else next_words)(Reader(bundle), text, top) for bundle in bundles]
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
        print_json({"models": answers})
        return
    rows = [[cell for bundle in bundles for cell in (bundle.name, "", "")]]
    for candidates in zip_longest(*(prediction.candidates for prediction in found)):
        rows.append([])
        for c in candidates:
            word = "" if c is None else token_label(c.word) if raw else c.word
            rows[-1] += [word, percent(c.probability), ""] if c else ["", "", ""]
    rows.append([cell for p in found for cell in ("(other)", percent(round(p.other, 6)), "")])
    print_table(rows, right=range(1, len(rows[0]), 3))
