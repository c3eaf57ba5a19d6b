"""`lmplay generate`: the Write screen without the screen."""

from itertools import islice

import click

from lmcore.limits import MAX_WRITTEN
from lmplay.cli import common
from lmplay.drawing.plain import visible
lazy from lmcore import api
lazy from lmcore.checking import checked
lazy from lmcore.inference.healing import HealedPrompt
lazy from lmcore.inference.sampling import draw, spell


@click.command()
@click.argument("text", default="")
@common.model_options
@click.option("--tokens", type=click.IntRange(1, MAX_WRITTEN), default=60, help="The most to add.")
@click.option("--temperature", default=1.0, help="Above 1 is wilder; 0 always takes the likeliest.")
@click.option("--top-k", default=0, help="Draw only from this many tokens.")
@click.option("--top-p", default=1.0, help="Draw only from the fewest tokens that sum to this.")
@click.option("--seed", default=0, help="The same seed gives the same text.")
@common.exact_option
@common.json_option
def generate(
    text: str,
    names: common.Names,
    lang: str | None,
    tokens: int,
    exact: bool,
    as_json: bool,
    **settings: float,
) -> None:
    """Continue TEXT with each model."""
    sampling = checked(settings, api.Sampling)
    text, found = common.read_prompt(text), []
    chosen = common.model_names(names, lang, text)
    for name in chosen:
        model = api.load(name, exact)
        drawn = islice(draw(HealedPrompt(model, text), sampling), tokens)
        if as_json:
            written, label = list(drawn), model.bundle.tokenizer.label
            steps = [{"token": label(s.token), "probability": s.probability} for s in written]
            found.append(common.row_of(model, adds="".join(spell(written)), tokens=steps))
            continue
        if len(chosen) > 1:
            click.secho(visible(name), bold=True)
        common.show(text)
        wrote = False
        for piece in spell(drawn):
            common.show(piece)
            wrote = True
        common.show("\n\n" if name != chosen[-1] else "\n")
        if not wrote:
            common.warn_of_no_chance(name)
    if as_json:
        common.print_json({"models": found})
