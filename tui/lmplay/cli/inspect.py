"""`lmplay inspect`: the Inspect screen without the screen."""

from collections import deque
from contextlib import suppress
from functools import cache
from typing import Any

import click
lazy import msgspec

from lmcore.errors import LmError
from lmplay.cli.common import json_option, model_names, model_options, print_json, read_prompt
from lmplay.pages.inspect.views import NAMES, views_of
lazy from lmcore import store
lazy from lmcore.checking import check_range
lazy from lmcore.inference.reader import Reader
lazy from lmcore.inspection.edits import Edit
lazy from lmcore.inspection.tracing import trace
lazy from lmplay.drawing.lines import as_text
lazy from lmplay.engine.query import Query
lazy from lmplay.pages.inspect.outcome import draw_outcome
lazy from lmplay.pages.inspect.view import Scene
lazy from lmplay.state.session import Place

WIDTH, HEIGHT = 100, 22


@click.command()
@click.argument("text")
@model_options
@click.option("--view", "wanted", type=click.Choice(NAMES), multiple=True, help="Default: all.")
@click.option("--guess", help="What the candidate to explain adds, such as ' time'.")
@click.option("--layer", type=click.IntRange(1), default=1, help="The layer to print.")
@click.option("--head", type=click.IntRange(1), default=1, help="The head to print.")
@click.option("--other", default="", help="A second sentence, for the Words view.")
@click.option(
    "--edit", "edits", multiple=True, metavar="JSON", help="A change to the forward pass."
)
@json_option
def inspect(
    text: str,
    names: tuple[str, ...],
    lang: str | None,
    wanted: tuple[str, ...],
    guess: str | None,
    layer: int,
    head: int,
    other: str,
    edits: tuple[str, ...],
    as_json: bool,
) -> None:
    """Print what each model computes on its way to the token after TEXT."""
    try:
        changes = tuple(msgspec.json.decode(edit, type=Edit) for edit in edits)
    except msgspec.DecodeError as error:
        raise LmError("--edit: {error}", error=error) from None
    text, found, shown = read_prompt(text), [], False
    place = Place(guess=guess, layer=layer - 1, head=head - 1, other=other)
    readers = []
    for name in model_names(names, lang, text):
        made = store.load(name)
        with suppress(*[] if names else [LmError]):  # of the usual four, those that the edits fit
            readers.append(Reader(made, changes))
    if not readers:
        raise LmError("none of the four models can have these edits; with --model, it says why")
    configs = [reader.model.config for reader in readers]
    check_range("--layer", layer, 1, max(config.layers for config in configs))
    check_range("--head", head, 1, max(config.heads for config in configs))
    for reader in readers:
        name, scene = reader.bundle.name, _scene(reader, text, place, changes)
        views = [view for view in views_of(scene.trace) if view.name in wanted or not wanted]
        shown |= bool(views)
        if as_json:
            at, labels = scene.at, scene.trace.labels
            about = {"name": name, "family": scene.family, "tokens": labels[:-1], "at": at}
            chance = float(scene.trace.probabilities[at, scene.target])
            about |= {"next": labels[at + 1], "probability": chance}
            found.append(about | {view.name: view.values(scene) for view in views})
            continue
        for view in views:
            click.secho(as_text([[(f"{name}: {view.name}", "")]], WIDTH), bold=True, nl=False)
            click.echo(as_text(view.draw(scene, WIDTH, HEIGHT) + draw_outcome(scene, WIDTH), WIDTH))
    if not shown:
        raise LmError("none of these models has the {view} view", view=wanted[0])
    if as_json:
        print_json({"models": found})


def _scene(reader: Reader, text: str, place: Place, edits: tuple[Edit, ...]) -> Scene:
    """Its queries are answered on the spot, where the app would ask a worker."""

    @cache
    def last_answer(query: Query[Any], other: str) -> object:
        return deque(query.answers(Reader(store.load(other)) if other else reader), maxlen=1)[0]

    traced = trace(reader, text, place.guess)
    return Scene(traced, place, edits, reader.bundle.card.family, last_answer)
