"""One query's attention, step by step, with the numbers of the real pass."""

import numpy as np

from lmcore.language import _, later
from lmplay.drawing.lines import Line, bar, left, restyle, right, spread
from lmplay.pages.inspect.attention_matrix import head_title
from lmplay.pages.inspect.view import (
    Scene,
    clamp,
    sentence,
    text_rows,
)
lazy from lmplay.drawing.theme import heat

STAGES = {
    "q·k": later("How well the query matches each key: their dot product"),
    "÷√d": later("Divided by √{d}, so that the softmax is not too sharp"),
    later("mask"): later("Later tokens get −∞, so that the answer stays hidden"),
    "softmax": later("exp of each, over their sum: weights that add up to 1"),
    "× value": later("The weighted values add up to the output"),
}
DOT, SCALE, MASK, SOFTMAX, MIX = range(len(STAGES))
LABEL, FIGURE, PART = 11, 8, 7  # widths


def stage_of(scene: Scene) -> int:
    return clamp(scene.place.stage, len(STAGES))


def draw_row(scene: Scene, width: int, height: int) -> list[Line]:
    head, at, stage = scene.head, scene.at, stage_of(scene)
    products, scores, weights = (
        scene.site(n)[head, at] for n in ("products", "scores", "attention")
    )
    steps = [products, scores, scores + scene.site("mask")[at], weights]
    query, keys, values = (scene.site(name)[head] for name in ("queries", "keys", "values"))
    says = _(list(STAGES.values())[stage], d=query.shape[-1])
    if stage == SCALE and scene.site("scale") == 1:
        says = _("Not divided: the scaling is off")
    if stage == MASK and not scene.config.causal:
        says = _("Nothing is masked: every token may look both ways")

    strengths = weights.clip(0, 1) ** 0.6
    if stage < SOFTMAX:
        unmasked = products if stage == DOT else scores
        strengths = ((steps[stage] - unmasked.min()) / max(np.ptp(unmasked), 1e-9)).clip(0, 1)
    lines = [spread([(says, "bold")], head_title(scene), width)]
    lines += sentence(scene, width, text_rows(height), lambda n: heat(scene.family, strengths[n]))

    # Beside the steps stand the vectors that the current one uses.
    shown = max(0, (width - LABEL - 4 * FIGURE - 3) // PART)
    vectors, aside = None, ""
    if stage == DOT:
        vectors, aside = keys, " " + _("the key k begins…")
    elif stage == MIX:
        vectors, aside = weights[:, None] * values, " " + _("weight × value begins…")
    header = left(_("key"), LABEL, "dim")
    for n, name in enumerate(list(STAGES)[:MIX]):
        header += right(_(name), FIGURE, "bold reverse" if n == stage else "dim")
    lines.append([*header, ("  ", ""), (aside, "bold reverse" if stage == MIX else "dim")])

    def parts(vector: np.ndarray) -> Line:
        return [("  " + "".join(f"{part:{PART}.2f}" for part in vector[:shown]), "")]

    # With too many keys to list, the heaviest are listed, and the first that is masked.
    room = max(1, height - len(lines) - 2)
    ranked = np.argsort(-np.where(np.arange(len(weights)) == at + 1, 2, weights), kind="stable")
    listed, rest = np.sort(ranked[:room]), ranked[room:]
    for key in listed.tolist():
        line = left(scene.label(key), LABEL, "bold" * (key == at))
        for n, step in enumerate(steps):
            figure = "−∞" if np.isinf(step[key]) else f"{step[key]:.{4 if n == SOFTMAX else 2}f}"
            line += right(figure if n <= stage else "", FIGURE, "dim" * (n < stage))
        if vectors is not None:
            line += parts(vectors[key])
        elif stage == SOFTMAX:
            line += [("  ", ""), bar(weights[key], min(40, shown * PART), scene.family)]
        lines.append(line)
    if len(rest) and stage >= SOFTMAX:
        line = left(_("{count} others", count=len(rest)), LABEL + 3 * FIGURE)
        line += right(f"{weights[rest].sum():.4f}", FIGURE)
        line += [] if vectors is None else parts(vectors[rest].sum(axis=0))
        lines.append(restyle(line, "dim"))
    if stage in (DOT, MIX):
        name, vector = _("the query q of {token}", token=scene.label(at)), query[at]
        if stage == MIX:
            name, vector = _("sum: the head's output"), scene.site("mix")[head, at]
        line = right(name, LABEL + 4 * FIGURE) + parts(vector)
        lines.append(restyle(line, f"bold {scene.family}"))
    return lines
