"""The Why view's picture: the answer in a sentence, then the words and the parts behind it."""

import math

from lmcore.inference.candidates import likeliest
from lmcore.inference.words import unfinished_word
from lmcore.inspection.causes import MATTERS, Cause, Why
from lmcore.inspection.patching import Patched
from lmcore.language import _, later
from lmcore.text.percent import fine_percent, percent
from lmplay.drawing.lines import (
    Line,
    Span,
    bar,
    cells,
    ending,
    evenly,
    left,
    pad,
    restyle,
    right,
    window,
    wrap,
)
from lmplay.drawing.plain import quotable, signed
from lmplay.pages.inspect.view import Scene, clamp, sentence, working
lazy from lmplay.drawing.theme import heat

WHAT = {
    "head": later("A head gathers from other tokens."),
    "mlp": later("An MLP works on each token alone."),
    "expert": later("An expert is one of a layer's MLPs."),
    "unit": later("A unit is one number of the memory."),
}
MOST_ROWS = 14
LONGEST_LINE = 120  # of a sentence, which is hard to read when it is longer


def chosen_row(scene: Scene, found: Why) -> int:
    """Until a row is chosen, it is that of the part which the sentence names."""
    if scene.place.item or found.by_push or not found.particular:
        return clamp(scene.place.item - 1, len(found.causes))
    return found.listed.index(found.particular[0])


def draw_why(
    scene: Scene, found: Why | None, patched: Patched | None, width: int, height: int
) -> list[Line]:
    if not found:
        return [[(_("Why “{word}”?", word=scene.word(scene.after)), "bold")], *working()]
    gap: list[Line] = [[]] * (height >= 24)
    lines = [*gap, _question(scene, found, width), *wrap(found.summary, min(width, LONGEST_LINE))]
    lines = [*pad(lines, len(gap) + (4 if width < 110 else 3)), *gap]
    if not scene.place.patch:
        lines += _words(scene, found, width, 2 if height < 24 else 6)
    else:
        rows = min(scene.config.layers + 2, (height - len(lines)) // 2)
        there = fine_percent(found.other[0] if found.other else 0)
        other = _(
            "It has {chance} after “{text}”",
            chance=there,
            text=ending(scene.place.patch, width - 26),
        )
        lines += [[(other, "dim")], *(_grid(scene, found, patched, width, rows) if patched else [])]
    lines += [[]] * ((height >= 17 and not scene.place.patch) or height >= 24)
    if not found.causes:
        return lines
    chosen = chosen_row(scene, found)
    told = pad(wrap(_about(scene, found, found.listed[chosen]), width, "dim"), 2)
    told = [*gap, *told] if height - len(lines) > 5 else []
    rows = min(MOST_ROWS, height - len(lines) - len(told) - 1)
    return [*lines, *_table(scene, found, chosen, width, rows), *told]


def _question(scene: Scene, found: Why, width: int) -> Line:
    word, chance = quotable(found.guess), fine_percent(found.probability)
    whole = (scene.trace.guess or "").strip()
    if (
        found.rival is None
        and not scene.trace.deciding
        and scene.at == scene.trace.guess_at < len(scene.trace) - 1
        and whole.startswith(word)
    ):
        asked = _(
            "Why does it give “{word}”, the start of “{whole}”, {chance}?",
            word=word,
            whole=whole,
            chance=chance,
        )
    elif found.rival is None:
        asked = _("Why does it give “{word}” {chance}?", word=word, chance=chance)
    else:
        asked = _(
            "Why “{word}” ({chance}) and not “{rival}” ({rival_chance})?",
            word=word,
            chance=chance,
            rival=quotable(found.rival),
            rival_chance=fine_percent(found.rival_probability or 0),
        )
    note = _("{count:,} more parts to try…", count=found.left) if found.left else _longer(scene)
    note *= cells(asked + note) < width - 1
    return [(asked, f"bold {scene.family}"), ("  " + note, "dim")]


def _longer(scene: Scene) -> str:
    """Compare's figure is for a word, and counts 但是 toward 但, so it would seem to disagree."""
    if scene.trace.deciding:
        return ""
    chances, pieces = scene.trace.probabilities[scene.at], scene.trace.tokenizer.pieces
    if scene.place.versus is None and not unfinished_word(scene.word(scene.after)):
        for token in likeliest(chances, 5):
            if token != scene.target and pieces[token].startswith(pieces[scene.target] or b"\xff"):
                names = {"word": scene.word_of(token), "chance": percent(chances[token])}
                return _("“{word}” is another token, with {chance}", **names)
    return _("as a token; Compare counts whole words") if scene.place.versus is None else ""


def _words(scene: Scene, found: Why, width: int, height: int) -> list[Line]:
    """The text, marked where the guess needs a word, and the strongest of those in figures."""
    needed = [word for word in found.words if word.lost >= MATTERS]
    strengths = {at: (word.lost / needed[0].lost) ** 0.5 for word in needed for at in word.places}

    def under(at: int, wide: int) -> Span:
        strength = strengths.get(at, 0)
        return ("▀" if strength > 0.6 else "▔" if strength else " ") * wide, scene.family

    def paint(at: int) -> str:
        return heat(scene.family, strengths.get(at, 0))

    lines = sentence(scene, width, height, paint, under, marked=not scene.trace.classes)
    told = _("No one word matters much.") if found.words else ""
    for word in needed[:5]:
        message = _("Without “{word}” it falls to {chance}")
        if word is not needed[0]:
            message = _("{told}; without “{word}”, {chance}")
        longer = message.format(
            told=told, word=quotable(word.word), chance=percent(word.probability)
        )
        told = longer if cells(longer) <= width else told
    return [*lines, [(told, "dim")]]


def _table(scene: Scene, found: Why, chosen: int, width: int, rows: int) -> list[Line]:
    word, wide = quotable(found.guess), 10 if width < 110 else 30
    rivalry = 9 * (found.rival is not None)
    first = _("Patch in") if scene.place.patch else _("Take out")
    header = left("  " + first, 22) + left(_("“{word}” becomes", word=word), wide + 9)
    header += right(f"“{quotable(found.rival or '')}”", rivalry) + right(_("push"), 7)
    third = {"head": _("It was looking at"), "order": _("It counts after")}
    kinds = (cause.part.kind for cause in found.causes if cause.part.kind in third)
    header.append(("  " + third.get(next(kinds, ""), ""), ""))
    shown = window(len(found.causes), chosen, rows)
    longest = max(found.probability, *(found.listed[row].probability for row in shown)) or 1
    lines = [restyle(header, "dim")]
    for row in shown:
        cause = found.listed[row]
        style = "dim" if cause.spoils_everything else scene.family
        name = f"{'▸' if row == chosen else ' '} {cause.part}"
        line = [*left(name, 21, "bold reverse" * (row == chosen)), (" ", "")]
        line.append(bar(cause.probability / longest, wide, f"{style} on:panel"))
        line += right(fine_percent(cause.probability), 9)
        line += right(fine_percent(cause.rival_probability or 0), rivalry)
        lines.append(
            [*line, *right(signed(cause.direct), 7), ("  ", ""), _note(scene, found, cause)]
        )
    return lines


def _looked_at(found: Why, cause: Cause) -> list[str]:
    names = [_("the start") if label == "<s>" else f"“{quotable(label)}”" for label in found.labels]
    return [f"{names[at]} {percent(share)}" for at, share in cause.looked_at if share >= 0.1]


def _note(scene: Scene, found: Why, cause: Cause) -> Span:
    if cause.part.edit in scene.edits:
        return _("silenced; x brings it back"), "bad"
    if cause.spoils_everything:
        return _("(spoils every guess)"), "dim"
    if cause.part.kind == "order":
        return "“{}”".format("".join(found.labels[-cause.part.index :]).strip()), ""
    return "  ".join(_looked_at(found, cause)), ""


def _about(scene: Scene, found: Why, cause: Cause) -> str:
    """The chosen row, as one would read it aloud."""
    values = {
        "part": cause.part.phrase,
        "word": quotable(found.guess),
        "push": f"{abs(cause.direct):.1f}",
    }
    if cause.part.kind == "order":
        message = _("Counting {part} changes the score of “{word}” by {signed}.")
    elif cause.spoils_everything:
        message = _(
            "Without {part}, ordinary text costs {harm:.1f} more bits a token, "
            "so it is needed for everything, and says little about “{word}”."
        )
    elif abs(cause.direct) < 0.05:
        message = _("This one hardly moves the score of “{word}” by itself.")
    elif cause.direct > 0:
        message = _("This one pushes the score of “{word}” up by {push}.")
    else:
        message = _("This one pushes the score of “{word}” down by {push}.")
    told = message.format(**values, harm=cause.harm or 0, signed=signed(cause.direct))
    if cause.spoils_everything:
        return told
    if cause.part.kind in WHAT:
        told = _("{first} {second}", first=_(WHAT[cause.part.kind]), second=told)
    if found.rival is not None:
        then = _("That is against “{rival}”.", rival=quotable(found.rival))
    elif cause.lost > MATTERS > cause.direct and cause.part.kind != "order":
        then = _("It helps through later parts.")
    else:
        return told
    return _("{first} {second}", first=told, second=then)


def _grid(scene: Scene, found: Why, patched: Patched, width: int, height: int) -> list[Line]:
    """The guess when one token's vector, after one layer, is that from the other text."""
    there, tokens = found.other[0] if found.other else 0.0, len(patched.probabilities[0])

    def moved(chance: float) -> float:
        """How far toward the other text's probability, in logs."""
        here, to, now = (math.log(max(p, 1e-30)) for p in (found.probability, there, chance))
        return (now - here) / (to - here) if abs(to - here) > 1e-6 else 0.0

    # With too many tokens for the room, those at which a patch does most.
    most = [max(abs(moved(row[n])) for row in patched.probabilities) for n in range(tokens)]
    columns = sorted(sorted(range(tokens), key=lambda n: -most[n])[: (width - 11) // 7])
    header = left(_("patched at"), 11, "dim")
    for n in columns:
        header += [(" ", ""), *right(quotable(found.labels[patched.first + n]), 6, "dim")]
    lines = [header]
    for row in evenly(len(patched.probabilities), height - 1):
        line = left(_("layer {layer}", layer=row) if row else _("embedding"), 11, "dim")
        for chance in patched.probabilities[row][columns].tolist():
            line += right(percent(chance), 7, heat(scene.family, moved(chance)))
        lines.append(line)
    return lines
