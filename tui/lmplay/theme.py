"""Colours. Lines name their styles in words, such as "bold lstm", and a palette looks them up."""

from functools import cache

from rich.color import Color, blend_rgb
from rich.style import Style
from textual.theme import Theme

HEAT_LEVELS = 8

# Each name's colour on a dark and on a light background.
_COLOURS = {
    "background": ("#11141a", "#fbfaf7"),
    "panel": ("#1f2530", "#e9e6df"),
    "text": ("#dde2ea", "#1f2430"),
    "dim": ("#8c95a6", "#5f6673"),
    "faint": ("#4a5365", "#aeb0b3"),
    "accent": ("#7dc4ff", "#0b62b8"),
    "good": ("#8bd88b", "#1d7a32"),
    "bad": ("#ff8585", "#c02b2b"),
    "ngram": ("#f0b866", "#a15c00"),
    "rnn": ("#f29074", "#b5441f"),
    "lstm": ("#7fd6a0", "#15773f"),
    "transformer": ("#74b8ff", "#1660c4"),
    "moe": ("#d79bf5", "#8a35b8"),
    "ssm": ("#62d6d6", "#077880"),
    "rose": ("#ff94b8", "#b82e68"),
    "olive": ("#c5d36a", "#667400"),
}
_SERIES = ("transformer", "ngram", "lstm", "moe", "rnn", "ssm", "rose", "olive")


def series(index: int) -> str:
    """A colour for the nth of several things, such as experts."""
    return _SERIES[index % len(_SERIES)]


def colour(name: str, dark: bool) -> str:
    """A family with no colour of its own is olive."""
    return _COLOURS.get(name, _COLOURS["olive"])[not dark]


def heat(name: str, strength: float) -> str:
    """The style of a background that is `name` at a strength from 0 to 1."""
    return f"heat:{name}:{round(min(1.0, max(0.0, strength)) * HEAT_LEVELS)}"


@cache
def style(words: str, dark: bool) -> Style:
    result = Style(color=colour("text", dark), bgcolor=colour("background", dark))
    for word in words.split():
        kind, _, rest = word.partition(":")
        if word in ("bold", "reverse", "underline", "italic"):
            result += Style.parse(word)
        elif kind == "on":
            result += Style(bgcolor=colour(rest, dark))
        elif kind == "heat":
            name, _, level = rest.partition(":")
            plain, full = (
                Color.parse(colour(c, dark)).get_truecolor() for c in ("background", name)
            )
            # Never the full colour, so that text on it can still be read.
            mixed = blend_rgb(plain, full, cross_fade=0.55 * int(level) / HEAT_LEVELS)
            result += Style(bgcolor=Color.from_triplet(mixed))
        else:
            result += Style(color=colour(word, dark))
    return result


def textual_theme(dark: bool) -> Theme:
    return Theme(
        name="lmplay-dark" if dark else "lmplay-light",
        dark=dark,
        primary=colour("accent", dark),
        secondary=colour("dim", dark),
        foreground=colour("text", dark),
        background=colour("background", dark),
        surface=colour("background", dark),
        panel=colour("panel", dark),
        variables={"faint": colour("faint", dark)},
    )
