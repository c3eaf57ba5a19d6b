"""A model's continuation, and what the sampling settings do to its next token."""

from typing import NamedTuple

from lmcore.language import _
from lmplay.drawing.lines import Line, Span, bar, ending, fit, flow, left, pieces, right
from lmplay.drawing.plain import percent, token_label
from lmplay.drawing.theme import heat
lazy from lmcore.inference.healing import Step


class Option(NamedTuple):
    step: Step
    label: str
    typed: int  # characters of the label that are in the text already
    drawn: float  # its chance of being drawn, under the settings


def draw_continuation(
    prompt: str, words: list[tuple[str, float]], family: str, width: int, height: int
) -> list[Line]:
    """The newest lines. A likelier word has a stronger shade, and the rarest are underlined."""
    last = ending(" ".join(prompt[-2 * width :].split(" ")[-4:]), 2 * width - 2)
    spans: list[Span] = [(piece, "dim") for piece in pieces(last, width)]
    for text, probability in words:
        word = text.lstrip(" ")
        spans += [(" ", "")] * (word != text)
        style = heat(family, probability**0.5) + " underline" * (probability < 0.001)
        spans += [(piece, style) for piece in pieces(word, width)]
    lines = [line[line[0] == (" ", "") :] for line, _ in flow(spans, width) if line]
    return lines[-height:] if height > 0 else []


def draw_options(options: list[Option], chosen: int | None, family: str, width: int) -> list[Line]:
    half = max(1, min(40, (width - 14) // 2 - 7))
    longest = max([max(o.step.probability, o.drawn) for o in options], default=1.0)
    lines = [
        [
            *left(_("next token"), 14, "dim"),
            *left(_("the model's own"), half + 7, "dim"),
            (_("after the settings"), "dim"),
        ]
    ]
    for row, option in enumerate(options):
        label, style = token_label(option.label), f"bold reverse {family}" * (row == chosen)
        line = fit([(label[: option.typed], style or "dim"), (label[option.typed :], style)], 13)
        line += [
            *right(percent(option.step.probability), 5),
            (" ", ""),
            bar(option.step.probability / longest, half, "faint"),
        ]
        if option.drawn:
            line += [
                *right(percent(option.drawn), 6),
                (" ", ""),
                bar(option.drawn / longest, half, family),
            ]
        else:
            line += right(_("cut"), 6, "dim")
        lines.append(line)
    return lines
