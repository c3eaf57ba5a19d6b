"""`lmplay similar`: the words whose vectors are nearest."""

import click

from lmplay.cli import common
lazy from lmcore import api


@click.command()
@click.argument("words")
@common.model_options
@common.top_option
@common.table_options
def similar(words: str, names: common.Names, lang: str | None, top: int, **form: bool) -> None:
    """Print the words nearest to a word, or to a sum such as "king - man + woman"."""
    words = common.read_prompt(words)
    models = common.load_models(names, lang, words, family="skipgram")
    rows = [common.row_of(model, neighbours=api.similar(model, words, top)) for model in models]
    listed = [(row["name"], one.word, one.similarity) for row in rows for one in row["neighbours"]]
    common.print_listed(rows, ("name", "word", "similarity"), listed, **form)
