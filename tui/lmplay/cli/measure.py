"""`lmplay score` and `lmplay pairs`: how well models predict a text."""

from itertools import chain
from pathlib import Path

import click
from msgspec.structs import asdict

from lmplay.cli import common
lazy from lmcore import api
lazy from lmcore.evaluation.accuracy import unknown_tokens
lazy from lmcore.evaluation.scoring import cut_alike
lazy from lmcore.store import card_of
lazy from lmcore.text.pairs import read_pairs

file_argument = click.argument("file", type=click.Path(path_type=Path))
encoding_option = click.option(
    "--encoding", help="The file's encoding, where it is not detected rightly."
)


@click.command()
@file_argument
@common.model_options
@encoding_option
@common.table_options
def score(
    file: Path, names: common.Names, lang: str | None, encoding: str | None, **form: bool
) -> None:
    """Print each model's perplexity and bits per byte on FILE.

    Only bits per byte can be compared between models with different tokenizers.
    """
    text, rows = api.read_file(file, encoding).content, []
    chosen = common.model_names(names, lang, text)
    with_end = cut_alike(map(card_of, chosen))
    for model in map(api.load, chosen):
        card = model.bundle.card
        with common.progress_bar(model.bundle.name) as advance:
            found = api.score(model, api.unwrap(text, card.cut), advance, with_end)
        caveat = card.caveat(found.unknown)
        note = caveat and f"not comparable: it {caveat}"
        if found.impossible:
            note = f"no chance for {found.impossible}"
        figures = asdict(found)
        if card.task == "fill":  # so that nothing sorts them among the perplexities
            total, usual = -(found.loss or 0) * found.tokens, found.perplexity
            figures |= dict.fromkeys(["loss", "perplexity", "bits_per_byte"])
            figures |= {"pseudo_log_likelihood": total, "pseudo_perplexity": usual}
            note = f"pseudo-log-likelihood {total:,.1f}, pseudo-perplexity {usual or 0:,.2f}"
        rows.append(common.row_of(model, **figures, comparable=not caveat, note=note))
    common.print_rows(rows, {"tokens": ",", "perplexity": ",.2f", "bits_per_byte": ".4f"}, **form)


@click.command()
@file_argument
@click.option("--good", metavar="COLUMN", help="The good sentences' heading, or number from 1.")
@click.option("--bad", metavar="COLUMN", help="The bad sentences' heading, or number from 1.")
@common.model_options
@encoding_option
@common.table_options
def pairs(
    file: Path,
    good: str | None,
    bad: str | None,
    names: common.Names,
    lang: str | None,
    encoding: str | None,
    **form: bool,
) -> None:
    """Print how often each model prefers the good sentence of a pair.

    FILE is a table (CSV, TSV, .xlsx, JSON or JSON Lines) with columns named good and bad,
    or with the good sentence first, or a published set such as BLiMP.
    """
    found, rows = read_pairs(file, encoding, good, bad), []
    for model in common.load_models(names, lang, found[0][0]):
        accuracy = api.pair_accuracy(model, found)
        note = model.bundle.card.caveat(unknown_tokens(model, chain(*found)))
        rows.append(common.row_of(model, pairs=len(found), accuracy=accuracy, note=note))
    common.print_rows(rows, {"pairs": ",", "accuracy": ".1%"}, **form)
