"""A model's continuation, and what the sampling settings do to its next token."""

from lmcore.inference.settings import Sampling
from lmcore.language import _, later
from lmcore.text.percent import percent
from lmplay.drawing.column import begun
from lmplay.drawing.lines import Line, Span, bar, ending, fit, flow, left, pieces, right, rule
from lmplay.drawing.plain import plural, token_label
from lmplay.drawing.theme import heat
from lmplay.pages.write.queries import Options, Written

LABELS = {
    "temperature": later("temperature"),
    "top_k": later("top-k"),
    "top_p": later("top-p"),
    "seed": later("seed"),
}


def draw_continuation(
    prompt: str, words: list[Written], family: str, width: int, height: int
) -> list[Line]:
    """The newest lines. A likelier word has a stronger shade, and the rarest are underlined."""
    last = ending(" ".join(prompt[-2 * width :].split(" ")[-4:]), 2 * width - 2)
    spans: list[Span] = [(piece, "dim") for piece in pieces(last, width)]
    for written in words:
        text, probability = written.text + "∎" * written.ends_the_text, written.probability
        word = text.lstrip(" ")
        spans += [(" ", "")] * (word != text)
        style = heat(family, probability**0.5) + " underline" * (probability < 0.001)
        spans += [(piece, style) for piece in pieces(word, width)]
    lines = [line[line[0] == (" ", "") :] for line, _ in flow(spans, width) if line]
    return lines[-height:] if height > 0 else []


def draw_settings(sampling: Sampling, chosen: str) -> Line:
    line: Line = []
    for name, label in LABELS.items():
        value = getattr(sampling, name)
        figure = _("off") if (name, value) in (("top_k", 0), ("top_p", 1)) else f"{value:g}"
        style = "bold reverse" if name == chosen else "bold on:panel"
        line += [(f" {_(label)} ", "dim on:panel"), (f" {figure} ", style), (" ", "on:panel")]
    return line


def draw_options(
    found: Options, rows: int, chosen: int | None, family: str, width: int
) -> list[Line]:
    """The likeliest next tokens, and a line that says where the settings cut the list."""
    options = found.likeliest[:rows]
    half = max(1, min(40, (width - 14) // 2 - 7))
    longest = max([max(o.step.probability, o.drawn) for o in options], default=1.0)

    def chance(probability: float, cells: int, style: str) -> Line:
        drawn = bar(probability / longest, half, style)
        return [*right(percent(probability), cells), (" ", ""), drawn]

    heading = left(_("next token"), 14, "dim") + left(_("the model's own"), half + 7, "dim")
    lines = [[*heading, (_("after the settings"), "dim")]]
    for row, option in enumerate(options):
        label, style = token_label(option.label), f"bold reverse {family}" * (row == chosen)
        line = fit(
            [(begun(label, option.typed), style or "dim"), (label[option.typed :], style)], 13
        )
        line += chance(option.step.probability, 5, "faint")
        line += chance(option.drawn, 6, family) if option.drawn else right(_("cut"), 6, "dim")
        lines.append(line)
    if found.cut_chance:
        told = plural(
            found.kept,
            "Cut after {count:,} token. The rest had {share} in all",
            "Cut after {count:,} tokens. The rest had {share} in all",
            share=percent(found.cut_chance),
        )
        lines.insert(1 + found.kept, [("── ", "faint"), *rule(told, width - 3)])
    elif options:
        told = _("Nothing is cut: any token can be drawn")
        lines.append([(told, "dim")])
    return lines
