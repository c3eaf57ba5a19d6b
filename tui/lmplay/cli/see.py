"""`lmplay see`: a picture as patches, a model's labels for it, and where its heads look."""

from itertools import batched

import click
lazy import numpy as np
lazy from rich.console import Console
lazy from rich.text import Text

from lmcore.guests.catalogue import VIT
from lmcore.text.clips import draw_clip
from lmcore.text.percent import percent
from lmplay.cli import common
from lmplay.drawing.plain import visible
lazy from lmcore import api
lazy from lmcore.checking import check_range
lazy from lmplay.drawing import theme
lazy from lmplay.drawing.lines import Line, bar, beside, left, right
lazy from lmplay.drawing.pixels import draw_pixels, draw_shades, resized, spread_over

CLIPS = "demo/timesformer"


@click.command()
@click.argument("picture")
@common.model_option
@click.option("--layer", type=click.IntRange(1), help="Whose heads to draw. Default: the last.")
@common.top_option
@common.json_option
def see(picture: str, names: common.Names, layer: int | None, top: int, as_json: bool) -> None:
    """Show what a vision Transformer makes of PICTURE, and where each head looks.

    PICTURE is a file, or a clip to generate, such as "ring left".
    """
    rows, console = [], Console(highlight=False)
    for model in common.load_models(names or (VIT if draw_clip(picture) is None else CLIPS,), None):
        found, layers = api.sight(model, picture), model.model.config.layers
        check_range("--layer", layer or layers, 1, layers)
        labels, looks = api.classify(model, picture)[:top], found.looks()
        attention = {"space": looks.space[(layer or layers) - 1]}
        attention |= {} if looks.time is None else {"time": looks.time[(layer or layers) - 1]}
        rows.append(common.row_of(model, labels=labels, patch=looks.patch, attention=attention))
        if not as_json:
            heads = _heads(found, layer or layers, console.width)
            _print(console, [*_picture(model.bundle.name, found, labels, console), [], *heads])
    if as_json:
        common.print_json({"models": rows})


def _picture(name: str, found: api.Sight, labels: list[api.Label], console: Console) -> list[Line]:
    across, is_clip = found.across, len(found.pixels) > 1
    side, squares = 16 if is_clip else across * 4, np.indices((across, across)).sum(axis=0) % 2
    frames = [
        resized(f, side) * (1 - 0.2 * spread_over(squares.ravel(), side)) for f in found.pixels
    ]
    frames = [frame + 30 * is_clip * spread_over(squares.ravel(), side) for frame in frames]
    if console.color_system:
        blocks = [(draw_pixels(frame), side) for frame in frames]
    else:
        blocks = [(draw_shades(frame[::2].mean(axis=2) / 255, "", 1), side) for frame in frames]
    said = f"{name} sees “{labels[0].label}” ({percent(labels[0].probability)})."
    listed = [
        [
            *left(one.label, 36),
            *right(percent(one.probability), 5),
            (" ", ""),
            bar(one.probability, 20, "accent"),
        ]
        for one in labels[:5]
    ]
    cut = f"It is cut into {across} × {across} patches{' a frame' * is_clip}, and each is a token."
    return [[(said, "bold")], [(cut, "")], *beside(blocks), *listed]


def _heads(found: api.Sight, layer: int, width: int) -> list[Line]:
    looks, across, blocks = found.looks(), found.across, []
    wide = 2 if across < 8 else 1
    for head, weights in enumerate(looks.space[layer - 1]):
        first = weights[0].reshape(across, across)
        shades = draw_shades((first / first.max()) ** 0.5, "accent", wide)
        if looks.time is not None:
            shades.append([(" ".join(map(percent, looks.time[layer - 1, head])), "")])
        blocks.append(
            ([[(f"head {head + 1}", "bold")], *shades], max(across * wide, 20 * (wide > 1)))
        )
    who = "the token that gives the label" if looks.patch is None else "a patch of the shape"
    told = f"Where {who} looks, in layer {layer}"
    told += ": across its frame, and across time" * (looks.time is not None)
    rows = batched(blocks, max(1, (width + 2) // (blocks[0][1] + 2)), strict=False)
    return [[(told, "bold")], *(line for row in rows for line in beside(row))]


def _print(console: Console, lines: list[Line]) -> None:
    """Plain text keeps the terminal's own colours."""
    for line in lines:
        spans = (
            (visible(t), theme.style(s, True) if "#" in s else s.replace("accent", "blue"))
            for t, s in line
        )
        console.print(Text.assemble(*spans), soft_wrap=True)
