"""Attention, with patches for tokens: over a picture, or over a clip's time and space."""

from functools import lru_cache

import numpy as np

from lmcore.inference.reader import Reader
from lmcore.inspection.edits import Edit
from lmcore.inspection.sight import Looks, scores_a_layer, sight
from lmcore.inspection.trace import Trace
from lmcore.language import _, later
from lmcore.models.protocol import Floats
from lmcore.text.percent import percent
from lmplay.drawing.lines import Line, bar, beside, right, wrap
from lmplay.drawing.pixels import draw_pixels, draw_shades, resized, spread_over
from lmplay.drawing.plain import count
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import LAYERS, PARTS, Action, Scene, View, says, working

MOVES = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
CHOSEN, LOOKED_AT = np.array([255, 110, 60]), np.array([60, 140, 255])
PAPER = 8, 196  # the frames and patches of the TimeSformer of 2021

_recent_sight = lru_cache(maxsize=1)(lambda reader, text, _pixels: sight(reader, text))


class WhereItLooks(Query[Looks], frozen=True):
    text: str
    checksum: int  # of the pixels, since a file may change
    frame: int
    patch: int | None

    def answer(self, reader: Reader) -> Looks:
        return _recent_sight(reader, self.text, self.checksum).looks(self.frame, self.patch)


def _looks(scene: Scene) -> Looks | None:
    pixels, place = scene.trace.sites["pixels"], scene.place
    patch = (place.item - 1) % (pixels.shape[1] // scene.config.patch) ** 2 if place.item else None
    return scene.ask(
        WhereItLooks(scene.trace.text, int(pixels.sum()), place.back % len(pixels), patch)
    )


def _layer(scene: Scene) -> int:
    """A picture opens at the last layer, whose heads look at what it is of."""
    return (scene.layer - (len(scene.trace.sites["pixels"]) == 1)) % scene.config.layers


def _where(patch: int, across: int) -> str:
    return _("row {row}, column {column}", row=patch // across + 1, column=patch % across + 1)


def _guess(scene: Scene, chances: Floats) -> dict[str, str]:
    best = int(chances.argmax())
    return {"label": scene.word_of(best), "chance": percent(chances[best])}


def _head(scene: Scene) -> dict[str, int]:
    return {"layer": _layer(scene) + 1, "head": scene.head + 1}


def _picture(scene: Scene, looks: Looks, width: int, height: int) -> list[Line]:
    weights, across = looks.space[_layer(scene), scene.head, 0], looks.across
    message = _(
        "It sees “{label}” ({chance}). In layer {layer}, head {head}, "
        "{who} looks most at {where} ({share})."
    )
    who = _("the token that gives the label") if looks.patch is None else _("the white patch")
    most = {"where": _where(int(weights.argmax()), across), "share": percent(weights.max())}
    guess = _guess(scene, scene.trace.probabilities[0])
    lines = says(message.format(**guess, **_head(scene), **most, who=who), width)
    rows = min(height - len(lines) - 1, (width - 2) // 4)
    side = 2 * (rows // across * across or rows)
    plain = resized(scene.trace.sites["pixels"][0], side)
    strengths = (weights / weights.max()) ** 0.5
    lit = plain * (0.1 + 0.9 * spread_over(strengths, side))
    if looks.patch is not None:
        plain = np.where(spread_over(np.arange(across**2) == looks.patch, side), 255, plain)
    titles = _("{count} × {count} patches", count=across), _("lit where it looks")
    blocks = [
        ([[(t, "dim")], *draw_pixels(p)], side) for t, p in zip(titles, (plain, lit), strict=True)
    ]
    if (room := width - 2 * side - 4) >= across:
        shades = draw_shades(strengths.reshape(across, -1), scene.family, 1 + (room >= 2 * across))
        blocks.append(([[(_("in shades"), "dim")], *shades], room))
    return lines + beside(blocks)


def _clip(scene: Scene, looks: Looks, width: int, height: int) -> list[Line]:
    pixels, chances = scene.trace.sites["pixels"], scene.trace.probabilities[0]
    layer, frame, patch = _layer(scene), scene.place.back % len(pixels), looks.patch or 0
    backwards = _guess(scene, looks.backwards)
    answer = _("It says “{label}” ({chance}).", **_guess(scene, chances))
    then = _("Played backwards, the clip gets “{label}” ({chance}).", **backwards)
    if np.allclose(chances, looks.backwards, atol=1e-4):
        then = _("Played backwards, the clip gets the very same figures: it cannot tell the way.")
    lines = says(_("{first} {second}", first=answer, second=then), width)
    side = 2 * min(height - 8, (width - 6) // len(pixels) // 2, 16)
    side = max(8, side // 16 * 16 or side // 4 * 4)
    space, blocks = looks.space[layer, scene.head], []  # (frames, patches)
    shares = space.sum(axis=1) if looks.time is None else looks.time[layer, scene.head]
    for n, still in enumerate(pixels):
        tint = LOOKED_AT * spread_over((space[n] / space.max()) ** 0.7, side) * 0.7
        if n == frame or looks.time is not None:
            marked = spread_over(np.arange(space.shape[1]) == patch, side)
            tint = np.where(marked, CHOSEN * (0.8 if n == frame else 0.4), tint)
        title = [(_("frame {n}", n=n + 1), "bold reverse" if n == frame else "dim")]
        share = [*right(percent(shares[n]), 4), (" ", ""), bar(shares[n], side - 5, scene.family)]
        drawn = draw_pixels(np.maximum(resized(still, side) * 0.8, 24) * 0.9 + tint)
        blocks.append(([title, *drawn, share], side))
    names = _head(scene) | {"where": _where(int(space[frame].argmax()), looks.across)}
    told = _(
        "Layer {layer}, head {head}. Across time, the orange patch looks at itself in each frame "
        "(the bars). Across space, it looks within its frame (blue), most at {where}."
    )
    if looks.time is None:
        told = _(
            "Layer {layer}, head {head}. The orange patch looks at every patch of every frame "
            "at once (blue). The bars add that up by frame."
        )
    ours, theirs = scores_a_layer(*space.shape), scores_a_layer(*PAPER)
    cost = _(
        "Scores a head: divided {a}, joint {b}. For 8 real frames: {c} and {d}.",
        **dict(zip("abcd", [f"{n:,}" for n in ours] + [*map(count, theirs)], strict=True)),
    )
    return [*lines, *beside(blocks), *wrap(told.format(**names), width), *wrap(cost, width, "dim")]


class Patches(View):
    title, has_tokens = later("Attention"), False
    keys = {
        "↑↓←→": later("patch"),
        "[ ]": later("layer"),
        ", .": later("head"),
        "x": later("silence"),
        "f": later("frame"),
    }

    def fits(self, trace: Trace) -> bool:
        return trace.has("pixels")

    def hints(self, scene: Scene) -> dict[str, str]:
        if len(scene.trace.sites["pixels"]) == 1:
            return {k: does for k, does in self.keys.items() if k != "f"} | {"⌫": later("label")}
        return self.keys | (
            {"x": later("silence time")} if scene.config.frames == "divided" else {}
        )

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (looks := _looks(scene)):
            return working()
        return (_clip if looks.space.shape[2] > 1 else _picture)(scene, looks, width, height)

    def values(self, scene: Scene) -> object:
        return _looks(scene)

    def press(self, scene: Scene, key: str) -> Action:
        if not (looks := _looks(scene)):
            return None
        if key in MOVES:
            middle = looks.across // 2 * (looks.across + 1)
            here = divmod(middle if looks.patch is None else looks.patch, looks.across)
            row, column = np.add(here, MOVES[key]).clip(0, looks.across - 1).tolist()
            return scene.moved(item=1 + row * looks.across + column)
        if key == "x":
            head = Edit("silence_head", _layer(scene), scene.head)
            return head if looks.time is None else Edit("silence_time")
        if key in PARTS:
            return scene.moved(head=(scene.head + PARTS[key]) % scene.config.heads)
        if key == "f":
            return scene.moved(back=(scene.place.back + 1) % looks.space.shape[2])
        if key == "backspace":
            return scene.moved(item=0)
        return super().press(scene, key) if key in LAYERS else None
