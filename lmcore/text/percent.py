"""Probabilities as people read them."""

import math


def percent(probability: float) -> str:
    """In four cells. Only a true 0 or 1 is shown as one."""
    value = 100 * probability
    if probability in (0, 1):
        return f"{value:.0f}%"
    if value < 0.05:
        return "<.1%"
    return f"{value:.1f}%" if value < 9.95 else f"{value:.0f}%" if value < 99.5 else ">99%"


def fine_percent(probability: float) -> str:
    """Two significant digits, down to one in a million."""
    value = 100 * probability
    if value >= 0.995 or not value:
        return percent(probability)
    return f"{value:.{1 - math.floor(math.log10(value))}f}%" if value >= 1e-4 else "<.0001%"
