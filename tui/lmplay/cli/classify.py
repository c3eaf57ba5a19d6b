"""`lmplay classify`: a classifier's labels for a text."""

import click

from lmcore.language import _
from lmplay.cli import common
lazy from lmcore import api


@click.command()
@click.argument("text")
@common.model_option
@common.table_options
def classify(text: str, names: common.Names, as_json: bool, as_csv: bool) -> None:
    """Print each classifier's labels for TEXT, the likeliest first."""
    if not names:
        raise click.UsageError(_("name a classifier with --model; train --task classify makes one"))
    text, models = common.read_prompt(text), common.load_models(names, None)
    rows = [common.row_of(model, labels=api.classify(model, text)) for model in models]
    listed = [(row["name"], one.label, one.probability) for row in rows for one in row["labels"]]
    common.print_listed(rows, ("name", "label", "probability"), listed, as_json, as_csv)
