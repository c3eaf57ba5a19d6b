"""A model's card in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lmcore.card import Card, Score
from lmcore.guests import UNOPENED
from lmcore.models.registry import FAMILIES, family_of
from lmplay.plain import count, plural

if TYPE_CHECKING:
    from lmcore.analysis.scoreboard import Entry
    from lmcore.training.events import Started


BOARD_HEADINGS = ["total", "active", "trained", "file", "key", "held out", "stories"]


def board_row(entry: Entry) -> list[str]:
    return [
        count(entry.parameters),
        count(entry.active_parameters),
        count(entry.training_tokens) if entry.training_tokens else "",
        f"{count(entry.file_bytes)}B",
        f"{entry.milliseconds:.0f} ms",
        *(f"{bits:.3f}" if bits else "" for bits in (entry.held_out, entry.stories)),
    ]


def describe_start(run: Started) -> str:
    family, shape = FAMILIES[run.family], run.shape
    size = f"{count(run.parameters)} N-grams up to order {shape.order}, {shape.smoothing}"
    if family.neural:
        size = (
            f"{count(run.parameters)} parameters, {plural(shape.layers, 'layer')} of {shape.width}"
        )
    return f"{family.title}, {size}, V = {shape.vocabulary - 1:,}, on {run.hardware}"


def describe_score(score: Score) -> str:
    if score.loss is None or score.bits_per_byte is None:
        return "infinite loss"
    return f"{score.loss:.3f} nats a token, {score.bits_per_byte:.3f} bits per byte"


def describe(card: Card) -> list[tuple[str, str]]:
    if card is UNOPENED:
        return [("family", "A guest from Hugging Face. The scoreboard (b) measures it.")]
    family, history, shape = family_of(card.family), card.history, card.shape
    unused = {
        "add_k": shape.smoothing != "add-k",
        "interpolation": shape.smoothing != "interpolated",
    }
    settings = [
        f"{name.replace('_', '-')} {str(getattr(shape, name)).lower()}"
        for name in family.settings
        if not unused.get(name)
    ]
    size = f"{card.parameters:,} {'parameters' if family.neural else 'N-grams'}"
    if card.active_parameters < card.parameters:
        size += f", {card.active_parameters:,} active"
    facts = [
        ("family", f"{family.title}: {', '.join(settings)}"),
        ("size", size),
        ("tokenizer", f"{card.tokenizer}, reading {card.cut}; V = {shape.vocabulary - 1:,} "
         "tokens can come next, with </s> and <unk>"),
    ]  # fmt: skip
    if history.steps:
        sources = ", ".join(source.get("path", "") for source in history.recipe.get("sources", []))
        effort = f"{count(history.tokens)} tokens in {plural(history.steps, 'step')}"
        facts += [("text", sources)]
        facts += [("training", f"{effort}, {history.train_seconds:,.1f} s on {history.hardware}")]
    facts += [("held out", describe_score(history.score))] if history.score else []
    facts += [("", f"{name}: {describe_score(s)}") for name, s in history.source_scores.items()]
    return facts + [("note", note) for note in history.notes] + list(card.about.items())
