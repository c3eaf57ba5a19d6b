"""Heat maps, in the colours that reach the terminal."""

import math
from itertools import pairwise

import pytest
from rich.color import ColorSystem
from textual.color import Color, rgb_to_lab

from lmcore.models.registry import FAMILIES
from lmplay.drawing import theme


def contrast(one, other):
    """WCAG's ratio, from CIE lightness."""
    low, high = sorted(((c.L + 16) / 116) ** 3 if c.L > 8 else c.L / 903.3 for c in (one, other))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize("system", [ColorSystem.EIGHT_BIT, ColorSystem.TRUECOLOR])
@pytest.mark.parametrize("dark", [True, False])
def test_a_heat_maps_steps_are_distinct_in_order_and_can_be_read_on(dark, system):
    def seen(colour):
        return rgb_to_lab(Color(*colour.downgrade(system).get_truecolor()))

    for name in *FAMILIES, "rose", "accent", "a new family":
        strengths = [level / theme.HEAT_LEVELS for level in range(theme.HEAT_LEVELS + 1)]
        words = [theme.heat(name.replace(" ", "-"), strength) for strength in strengths]
        styles = [theme.style(word, dark, system == ColorSystem.EIGHT_BIT) for word in words]
        steps = [seen(style.bgcolor) for style in styles]
        assert steps[0] == seen(theme.style("", dark).bgcolor)
        for weaker, stronger in pairwise(steps):
            assert (stronger.L - weaker.L) * (1 if dark else -1) > 1, name
            assert math.dist(weaker, stronger) > 2.3, name  # the least difference that is noticed
        assert min(contrast(seen(styles[0].color), step) for step in steps) >= 3, name
