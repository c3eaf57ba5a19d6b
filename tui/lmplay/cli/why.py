"""`lmplay why` and `lmplay tokens`: two views of Inspect, for scripts."""

import click

from lmplay.cli import common
from lmplay.drawing.plain import quotable, signed, token_label, visible
lazy from lmcore import api
lazy from lmcore.text.percent import fine_percent
lazy from lmplay.pages.inspect.bag import as_json as bag_as_json
lazy from lmplay.pages.inspect.why import as_json as why_as_json

LISTED = 8  # causes, without --json


@click.command()
@click.argument("text")
@common.model_options
@click.option("--guess", help="What the candidate to explain adds. Default: the likeliest token.")
@click.option("--versus", help="What a second candidate adds, to ask why one and not the other.")
@click.option("--other", help="A second text, whose activations are patched in.")
@common.exact_option
@common.json_option
def why(
    text: str,
    names: common.Names,
    lang: str | None,
    guess: str | None,
    versus: str | None,
    other: str | None,
    exact: bool,
    as_json: bool,
) -> None:
    """Rank the parts of each model by what they do for its guess after TEXT."""
    text, rows = common.read_prompt(text), []
    for model in common.load_models(names, lang, text, exact):
        if model.bundle.card.family == "bow":
            weighed = api.bag(model, text, guess, versus)
            rows.append(common.row_of(model, **bag_as_json(weighed)))
            if not as_json:
                _print_words(model.bundle.name, weighed)
            continue
        found = api.why(model, text, guess, versus, other)
        rows.append(common.row_of(model, **why_as_json(found)))
        if not as_json:
            _print_causes(model.bundle.name, found)
    if as_json:
        common.print_json({"models": rows})


def _print_words(name: str, found: api.Bag) -> None:
    click.secho(visible(f"{name}: “{found.label}” {fine_percent(found.probability)}"), bold=True)
    click.echo(visible(found.summary))
    strongest = sorted(found.words, key=lambda word: -abs(word.push))[:LISTED]
    table = [[w.word, f"{w.value:.2f}", signed(w.weight, 2), signed(w.push, 2)] for w in strongest]
    common.print_table([["word", "value", "weight", "push"], *table], right=range(1, 4))
    click.echo()


def _print_causes(name: str, found: api.Why) -> None:
    guess, rival = quotable(found.guess), quotable(found.rival or "")
    click.secho(visible(f"{name}: “{guess}” {fine_percent(found.probability)}"), bold=True)
    click.echo(visible(found.summary))
    table = [["take out" if found.other is None else "patch in", guess, rival, "push", ""]]
    for cause in found.causes[:LISTED]:
        chances = cause.probability, cause.rival_probability
        figures = ["" if chance is None else fine_percent(chance) for chance in chances]
        note = "spoils every guess" * cause.spoils_everything
        table.append([str(cause.part), *figures, signed(cause.direct), note])
    if found.causes:
        common.print_table(table, right=range(1, 4))
    click.echo()


@click.command()
@click.argument("text")
@common.model_options
@common.json_option
def tokens(text: str, names: common.Names, lang: str | None, as_json: bool) -> None:
    """Print TEXT as each model cuts it into tokens."""
    text, rows = common.read_prompt(text), []
    for model in common.load_models(names, lang, text):
        rows.append(common.row_of(model, tokens=api.tokens(model, text)))
    if as_json:
        common.print_json({"models": rows})
        return
    alike: dict[tuple[api.Token, ...], list[str]] = {}
    for row in rows:
        alike.setdefault(row["tokens"], []).append(row["name"])
    for found, models in alike.items():
        click.secho(visible(f"{', '.join(models)}: {len(found):,} tokens"), bold=True)
        table = [[str(token.id), token_label(token.text), token.bytes] for token in found]
        common.print_table([["id", "text", "bytes"], *table], right=[0])
