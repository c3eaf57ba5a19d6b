"""`lmplay fill`: the guesses for a text's gaps."""

import click

from lmplay.cli import common
lazy from lmcore import api


@click.command()
@click.argument("text")
@common.model_options
@common.top_option
@common.table_options
def fill(text: str, names: common.Names, lang: str | None, top: int, **form: bool) -> None:
    """Print the likeliest words for each [MASK] in TEXT.

    An encoder sees both sides of a gap. A language model sees only the left of the first.
    """
    text, rows = common.read_prompt(text), []
    for model in common.load_models(names, lang, text, family="encoder"):
        gaps = [{"candidates": found.candidates} for found in api.fill(model, text, top)]
        rows.append(common.row_of(model, gaps=gaps))
    listed = [
        (row["name"], number, one.word, one.probability)
        for row in rows
        for number, gap in enumerate(row["gaps"], start=1)
        for one in gap["candidates"]
    ]
    common.print_listed(rows, ("name", "gap", "word", "probability"), listed, **form)
