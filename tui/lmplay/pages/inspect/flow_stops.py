"""What the Flow view says at each stop: what happens there, and the formula with its numbers."""

from typing import SupportsFloat

import numpy as np

from lmcore.inference.candidates import likeliest
from lmcore.inference.reader import Reader
from lmcore.inspection.activations import exciting_tokens
from lmcore.inspection.edits import site_label
from lmcore.inspection.flow import Stop
from lmcore.language import _, later
from lmcore.models.protocol import Floats
from lmcore.models.registry import family_of
from lmcore.text.percent import fine_percent, percent
from lmcore.text.tokenizer import Tokens
from lmplay.drawing.lines import Line, bar, left, right, wrap
from lmplay.drawing.plain import plural, quotable, signed
from lmplay.engine.query import Query
from lmplay.pages.inspect.gates import unit_series, unit_sites
from lmplay.pages.inspect.view import Scene

TITLES = {
    "text": later("text"),
    "tokens": later("tokens"),
    "embedding": later("embedding"),
    "position": later("position"),
    "attention": later("attention {n}"),
    "feed_forward": later("MLP {n}"),
    "experts": later("experts {n}"),
    "recurrent": later("memory {n}"),
    "layer": later("layer {n}"),
    "narrow": later("narrowing"),
    "norm": later("norm"),
    "logits": later("logits"),
    "softmax": later("softmax"),
    "order": later("order {n}"),
    "word": later("the guess"),
}
HAPPENS = {
    "text": later(
        "Press ↓ to follow “{token}” through the model, one stop at a time. A stop's push is what "
        "it adds to the score of “{word}”. Beside it is the guess if the model stopped there."
    ),
    "tokens": later("The text is cut into tokens, and each becomes its number in a list."),
    "embedding": later("The token's number picks a row of a learned table: its vector, x."),
    "position": later("A vector for its place in the text is added."),
    "attention": later("Each head gathers from earlier tokens, and the result is added to x."),
    "feed_forward": later(
        "The MLP, or feed-forward net, works on this token alone, and adds to x."
    ),
    "experts": later("A router picks a few experts, and their weighted answers are added to x."),
    "recurrent": later("The token is mixed into a memory of all the tokens before it."),
    "layer": later("The layer makes a new x."),
    "narrow": later("A matrix makes x shorter, so that scoring every token costs less."),
    "norm": later("x is scaled to a standard size."),
    "logits": later("Every token gets a score, its logit: how well its row of a table matches x."),
    "softmax": later("The scores become probabilities that add up to 100%."),
    "order": later("The counts of runs of {n} correct the guess of the shorter runs."),
    "word": later("One token is chosen, added to the text, and all begins again."),
}
# Where that differs for a model that reads the whole text, and then for a classifier.
BOTH_WAYS = {
    "attention": later("Each head gathers from the tokens on both sides, and that is added to x."),
    "word": later("The likeliest token would fill the gap."),
}
LABELLING = {
    "text": later(
        "Press ↓ to follow the vector that the label is read from: the mean of the tokens', or in "
        "BERT the first token's. A stop's push is what it adds to the score of “{word}”."
    ),
    "logits": later("Every label gets a score, its logit: how well its row of a table matches x."),
    "word": later("The likeliest label is the answer."),
}
FIRST_ORDER = later("It starts from how common each token is, whatever came before.")
STEPS = "▁▂▃▄▅▆▇█"


class Exciting(Query[list[Tokens]], frozen=True):
    def answer(self, reader: Reader) -> list[Tokens]:
        return exciting_tokens(reader.edited(()))


def title_of(stop: Stop) -> str:
    return _(TITLES[stop.kind], n=stop.layer + 1)


def draw_stop(scene: Scene, stops: list[Stop], chosen: int, width: int, height: int) -> list[Line]:
    stop, gap = stops[chosen], list[Line]([[]] * (height > 18))
    told = HAPPENS | (BOTH_WAYS if scene.trace.deciding else {})
    told |= LABELLING if scene.trace.classes else {}
    happens = FIRST_ORDER if (stop.kind, stop.layer) == ("order", 0) else told[stop.kind]
    names = {"token": scene.word(scene.at), "word": scene.word(scene.after), "n": stop.layer + 1}
    lines = [*wrap(_(happens, **names), width), *gap]
    for formula in _formula(scene, stops, chosen):
        lines += wrap(formula, width, scene.family)
    facts = [_shape(scene, stop)]
    if stop.parameters:
        counted = (
            later("{count:,} N-grams") if stop.kind == "order" else later("{count:,} parameters")
        )
        facts.append(_(counted, count=stop.parameters))
    lines += [*gap, *wrap(_("; ").join(facts), width, "dim")]
    if len(stop.values):
        lines += _strip(scene, stop, width)
    room = min(height - len(lines) - 1, 12)
    return [*lines, [], *_listing(scene, stop, width, room)[:room]]


def _shape(scene: Scene, stop: Stop) -> str:
    if stop.kind in ("text", "word"):
        read = scene.trace.tokenizer.decode(scene.trace.tokens[: scene.after])
        characters = plural(len(read), "{count:,} character", "{count:,} characters")
        return characters if stop.kind == "text" else _("1 token") * (not scene.trace.classes)
    if stop.kind == "tokens":
        return plural(scene.after, "{count:,} number", "{count:,} numbers")
    tokens = 1 if stop.kind == "order" else scene.after
    return _("shape {tokens:,} × {size:,}", tokens=tokens, size=len(stop.values))


def _strip(scene: Scene, stop: Stop, width: int) -> list[Line]:
    """A bar for each of the first values, with 0 at half height. Scores go from the largest."""
    if stop.kind in ("logits", "softmax", "order"):
        values = np.sort(stop.values)[::-1][:width]
        least = values[-1] if stop.kind == "logits" else 0.0
        heights = (values - least) / max(float(values[0] - least), 1e-30)
        told = _("the largest {count}", count=len(values))
    else:
        values = stop.values[:width]
        sizes = np.sqrt(abs(values) / max(float(abs(values).max()), 1e-30))  # a few are huge
        heights = 0.5 + np.sign(values) * sizes / 2
        ends = {"low": _figure(values.min()), "high": _figure(values.max())}
        told = _("the first {count}, from {low} to {high}", count=len(values), **ends)
    steps = (heights * (len(STEPS) - 1)).round().astype(int).tolist()
    bars = zip(steps, values.tolist(), strict=True)
    return [[(STEPS[n], scene.family if v >= 0 else "dim") for n, v in bars], [(told, "dim")]]


def _figure(number: SupportsFloat, digits: int = 2) -> str:
    return signed(float(number), digits).removeprefix("+")


def _term(number: float) -> str:
    return f"{'−' if number < 0 else '+'} {abs(number):.2f}"


def _formula(scene: Scene, stops: list[Stop], chosen: int) -> list[str]:
    """In symbols, and then with this token's numbers."""
    stop, before, word = stops[chosen], stops[chosen - 1], scene.word(scene.after)
    match stop.kind:
        case "embedding":
            turned = scene.trace.has("queries") and scene.config.positions == "rotary"
            told = [_("Its position comes in later, by turning queries and keys.")] * turned
            ids = "…" if scene.trace.deciding[1:] else scene.id_at(scene.at)
            return [_("x = table[{id}]", id=ids), *told]
        case "position" | "attention" | "feed_forward" | "experts":
            return _sum(scene, stop, before)
        case "recurrent":
            return [_(family_of(scene.family).formula), *(_sum(scene, stop, before)[1:])]
        case "narrow":
            return [_("x = W · x, from {count:,} numbers", count=len(before.values))]
        case "norm":
            x = before.values
            if not stop.centred:
                return [_("x = x ÷ {spread} × gain", spread=_figure(np.sqrt((x * x).mean())))]
            figures = {"mean": _term(-float(x.mean())), "spread": _figure(x.std())}
            return [_("x = (x {mean}) ÷ {spread} × gain + bias", **figures)]
        case "logits":
            pushed = sum(other.push or 0 for other in stops[:chosen])
            figures = {"pushed": _figure(pushed), "bias": signed(stop.push or 0, 2)}
            total = _figure(stop.values[scene.target])
            return [
                _("logit = row · x + bias"),
                _(
                    "“{word}”: pushes {pushed}, bias {bias}, in all {total}",
                    word=word,
                    total=total,
                    **figures,
                ),
            ]
        case "softmax":
            logits = before.values.astype(np.float64)
            logit, whole = logits[scene.target], np.exp(logits).sum()
            chance = fine_percent(float(stop.values[scene.target]))
            style = ",.0f" if 1e3 < whole < 1e9 else ".4g"
            return [
                _("p = exp(logit) ÷ the sum of all"),
                f"“{word}”: exp({_figure(logit)}) ÷ {whole:{style}} = {chance}",
            ]
        case "order":
            was, now = fine_percent(before.chance or 0), fine_percent(stop.chance or 0)
            ratio = f"{was} × exp({_figure(stop.push or 0)}) = " * bool(
                before.chance and stop.chance
            )
            return [_("p = own share + back-off × last p")] * bool(stop.layer) + [
                f"“{word}”: {ratio}{now}"
            ]
    return []


def _sum(scene: Scene, stop: Stop, before: Stop) -> list[str]:
    """An addition to the residual stream, at the unit that it changes most."""
    if not len(stop.added):
        return []
    unit = int(abs(stop.added).argmax())
    old, more, new = (float(v[unit]) for v in (before.values, stop.added, stop.values))
    symbols = {
        "position": f"x = x + P[{scene.at}]",
        "attention": "x = x + Σ softmax(q·k ÷ √d) v",
        "experts": _("x = x + Σ weight × expert(x)"),
    }.get(stop.kind, "x = x + W₂ · f(W₁ · x)")
    worked = f"x[{unit + 1}] = {_figure(old)} {_term(more)} = {_figure(old + more)}"
    normalised = scene.config.norm == "post" and stop.kind not in ("position", "recurrent")
    return [symbols, worked + _(", then normalised to {value}", value=_figure(new)) * normalised]


def _listing(scene: Scene, stop: Stop, width: int, rows: int) -> list[Line]:
    """The pieces of this stop that push most, or else its best tokens."""
    at, layer = scene.at, stop.layer
    strongest = np.argsort(-abs(stop.pieces), kind="stable")[: max(1, rows - 1)].tolist()

    def table(first: str, last: str, found: list[tuple[int, float, str]]) -> list[Line]:
        header = [*left(first, 7, "dim"), *right(_("push"), 5, "dim"), ("  " + last, "dim")]
        pieces = ([*left(str(n + 1), 7), *right(signed(p), 5), ("  " + t, "")] for n, p, t in found)
        return [header, *pieces]

    match stop.kind:
        case "tokens":
            places = range(max(0, at + 1 - rows), scene.after)
            return [left(scene.label(n), 14) + right(str(scene.id_at(n)), 6) for n in places]
        case "attention":
            weights = scene.trace.attention_of(layer, at)
            keys = [(n, int(weights[n].argmax())) for n in strongest]
            found = [
                (n, stop.pieces[n], f"{scene.word(k)} {percent(weights[n, k])}") for n, k in keys
            ]
            return table(_("head"), _("looks most at"), found)
        case "feed_forward":
            exciting = scene.ask(Exciting())
            words = exciting[layer][strongest].tolist() if exciting else [()] * len(strongest)
            told = (
                " ".join(quotable(scene.trace.tokenizer.label(t)) for t in tokens if t >= 0)
                for tokens in words
            )
            found = list(zip(strongest, stop.pieces[strongest], told, strict=True))
            return table(_("unit"), _("most excited by"), found)
        case "experts":
            experts, shares = (scene.site(name, layer)[at] for name in ("chosen", "weights"))
            found = [(experts[n], stop.pieces[n], percent(shares[n])) for n in strongest]
            return table(_("expert"), _("weight"), found)
        case "recurrent":
            return _unit(scene, stop, strongest[0] if stop.pieces.size else 0)
        case "logits":
            best = likeliest(scene.trace.probabilities[at], rows)
            return [_token(scene, t, _figure(stop.values[t])) for t in best]
        case "softmax" | "order" | "word":
            chances = stop.values if len(stop.values) else scene.trace.probabilities[at]
            return _chances(scene, chances, width, rows)
    return []


def _unit(scene: Scene, stop: Stop, unit: int) -> list[Line]:
    """The numbers of the formula, in the unit that pushes most."""
    lines = [[(_("In unit {unit}, before and now:", unit=unit + 1), "dim")]]
    for site in unit_sites(scene):
        series = unit_series(scene, site, unit, stop.layer)
        last = _figure(series[scene.at - 1]) if scene.at else ""
        now = _figure(series[scene.at])
        lines.append([*left(site_label(site), 14), *right(last, 7, "dim"), *right(now, 7)])
    return lines


def _token(scene: Scene, token: int, figure: str) -> Line:
    style = f"bold {scene.family}" * (token == scene.target)
    return [*left(scene.name_of(token), 14, style), *right(figure, 8, style)]


def _chances(scene: Scene, chances: Floats, width: int, rows: int) -> list[Line]:
    best, wide = likeliest(chances, rows), min(30, width - 23)
    return [
        [
            *_token(scene, t, percent(chances[t])),
            (" ", ""),
            bar(chances[t] / chances[best[0]], wide, scene.family),
        ]
        for t in best
    ]
