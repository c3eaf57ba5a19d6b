"""Colours. Lines name their styles in words, such as "bold lstm", and a palette looks them up."""

from functools import lru_cache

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
    "bow": ("#e3c9a3", "#7d5a22"),
    "skipgram": ("#a9b0ff", "#4a4fc4"),
    "vit": ("#ffab70", "#b04e00"),
    "rose": ("#ff94b8", "#b82e68"),
    "olive": ("#c5d36a", "#667400"),
}
# Rounding to xterm's 256 colours would merge a heat map's steps, so they are chosen by number.
# That palette has few faint tints, so the first steps are greys (232 to 255).
_HEAT_IN_256 = {
    "ngram": ((234, 235, 236, 237, 238, 239, 94, 130), (255, 223, 187, 215, 179, 172, 136, 130)),
    "rnn": ((233, 234, 235, 236, 88, 124, 160, 131), (255, 224, 217, 210, 173, 203, 166, 130)),
    "lstm": ((233, 234, 235, 236, 237, 238, 22, 29), (194, 157, 151, 114, 108, 71, 35, 29)),
    "transformer": ((234, 235, 236, 237, 24, 25, 26, 27), (255, 189, 153, 117, 111, 75, 69, 33)),
    "moe": ((234, 235, 53, 54, 55, 91, 92, 97), (255, 225, 189, 183, 177, 141, 135, 97)),
    "ssm": ((233, 234, 235, 236, 237, 238, 23, 30), (195, 159, 152, 116, 80, 73, 37, 30)),
    "rose": ((234, 235, 236, 237, 89, 125, 161, 132), (255, 224, 218, 211, 175, 205, 168, 132)),
    "olive": ((233, 234, 235, 236, 237, 238, 22, 58), (193, 187, 150, 143, 106, 70, 100, 64)),
}
_SERIES = ("transformer", "ngram", "lstm", "moe", "rnn", "ssm", "rose", "olive")


def series(index: int) -> str:
    """A colour for the nth of several things, such as experts."""
    return _SERIES[index % len(_SERIES)]


def colour(name: str, dark: bool) -> str:
    """A family with no colour of its own is olive."""
    return name if name.startswith("#") else _COLOURS.get(name, _COLOURS["olive"])[not dark]


def heat(name: str, strength: float) -> str:
    """The style of a background that is `name` at a strength from 0 to 1."""
    return f"heat:{name}:{round(min(1.0, max(0.0, strength)) * HEAT_LEVELS)}"


def _heat_colour(name: str, level: int, dark: bool, only_256: bool) -> Color:
    if only_256 and level:
        steps = _HEAT_IN_256.get(name.replace("accent", "transformer"), _HEAT_IN_256["olive"])
        return Color.from_ansi(steps[not dark][level - 1])
    plain, full = (Color.parse(colour(c, dark)).get_truecolor() for c in ("background", name))
    # Never the full colour, so that text on it can still be read.
    return Color.from_triplet(blend_rgb(plain, full, cross_fade=0.55 * level / HEAT_LEVELS))


@lru_cache(maxsize=8192)  # a picture has many
def style(words: str, dark: bool, only_256: bool = False) -> Style:
    result = Style(color=colour("text", dark), bgcolor=colour("background", dark))
    for word in words.split():
        kind, _, rest = word.partition(":")
        if word in ("bold", "reverse", "underline", "italic"):
            result += Style.parse(word)
        elif word == "caret":
            result += Style(reverse=True)
        elif kind == "on":
            result += Style(bgcolor=colour(rest, dark))
        elif kind == "heat":
            name, _, level = rest.partition(":")
            result += Style(bgcolor=_heat_colour(name, int(level), dark, only_256))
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
