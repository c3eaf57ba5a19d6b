"""The card: everything about a saved model but its numbers. `docs/formats.md` describes it."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from lmcore.checking import decode_saved
from lmcore.errors import LmError, explain
from lmcore.language import _
from lmcore.models.config import Config
from lmcore.models.registry import Task, family_named, family_of
from lmcore.text.parts import AnyTokenizerKind, Cut

FORMAT = 1
CARD = "card.json"
Bits = Literal[8, 16, 32]
# A plain name, so that a card cannot point outside its folder.
FileName = Annotated[str, Meta(pattern=r"^[a-z]+-[0-9a-f]{8}\.[a-z]+$")]
Count = Annotated[int, Meta(ge=0, le=10**15)]


class Point(Struct, frozen=True, omit_defaults=True):
    """A place on a training curve. Losses are nats a token."""

    step: Count
    seconds: float
    tokens: Count
    train_loss: float | None = None
    valid_loss: float | None = None
    accuracy: float | None = None  # on a generated task


class Score(Struct, frozen=True):
    """A model's fit to a text. JSON has no infinity, so a zero probability gives `None`."""

    tokens: Count
    unknown: Count  # tokens that were scored as `<unk>`, which hides what they were
    loss: float | None
    perplexity: float | None
    bits_per_byte: float | None
    impossible: str | None = None  # the first token that had no chance, with what came before it


class History(Struct, frozen=True, kw_only=True):
    """How the model was made."""

    recipe: dict[str, Any] = {}
    text_digest: str = ""  # runs with the same digest can be drawn on one chart
    hardware: str = ""
    steps: Count = 0
    tokens: Count = 0
    train_seconds: float = 0.0
    kept_step: Count = 0  # the step with the best held-out loss, whose weights these are
    score: Score | None = None
    source_scores: dict[str, Score] = {}
    curve: list[Point] = []
    confusion: list[list[Count]] = []  # a classifier's held-out texts, by true and by given label
    notes: list[str] = []

    def without_quotes(self) -> History:
        """A score names the token that had no chance, but a card may be shared."""
        quote, notes = self.score and self.score.impossible, self.notes
        if quote:
            vague = _("the held-out loss is infinite: it gives no chance to a token")
            notes = [vague if quote in note else note for note in notes]
        return replace(
            self,
            score=self.score and replace(self.score, impossible=None),
            source_scores={k: replace(v, impossible=None) for k, v in self.source_scores.items()},
            notes=notes,
        )

    @property
    def sources(self) -> list[str]:
        """The names of the texts that it learned from."""
        found = self.recipe.get("sources")
        if not isinstance(found, list):
            return []
        return [str(source.get("path", "")) for source in found if isinstance(source, dict)]


class Card(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    family: str
    config: Config = field(name="shape")
    tokenizer: AnyTokenizerKind
    cut: Cut
    parameters: Count
    active_parameters: Count
    bits: Bits = 32
    labels: list[str] = []  # of a classifier
    about: dict[str, str] = {}  # credits, licence and limits, from the recipe
    history: History = History()
    weights_file: FileName = "weights-00000000.safetensors"
    tokenizer_file: FileName = "tokenizer-00000000.json"

    @property
    def task(self) -> Task:
        if self.labels:
            return "classify"
        is_masked_guest = self.family == "guest" and not self.config.causal
        return "fill" if is_masked_guest else family_of(self.family).tasks[0]

    @property
    def uniform_loss(self) -> float:
        """Of guessing every answer equally. A skip-gram's answers are yes and no."""
        return math.log(
            2 if self.task == "vectors" else self.config.labels or self.config.vocabulary - 1
        )

    @property
    def has_ends(self) -> bool:
        """Whether it predicts `</s>`."""
        return self.cut != "stream" and self.task == "next-token"

    @property
    def sees_the_answer(self) -> bool:
        return self.task == "next-token" and not self.config.causal

    def caveat(self, unknown: int | None = None) -> str:
        """Why a score cannot be set beside others', given how many of its tokens were `<unk>`.

        Without that, it is about the card's own held-out score.
        """
        if unknown is None:
            unknown = self.history.score.unknown if self.history.score else 0
        if self.sees_the_answer:
            return _("sees the answer")
        if self.task == "fill":
            return _("scores by pseudo-log-likelihood")
        if unknown == 1:
            return _("hides 1 token behind <unk>")
        return _("hides {count:,} tokens behind <unk>", count=unknown) if unknown else ""


def encode_card(card: Card) -> bytes:
    return msgspec.json.format(msgspec.json.encode(card)) + b"\n"


def read_card(folder: Path, name: str) -> Card:
    try:
        card = decode_saved((folder / CARD).read_text(encoding="utf-8-sig"), Card, FORMAT)
        labels, matrix = card.labels, card.history.confusion
        sizes = {card.config.labels, len(labels), len(matrix or labels), *map(len, matrix)}
        fits = card.task in family_named(card.family).tasks and len(sizes) == 1
        if not fits or (card.task == "classify" and len(labels) < 2):
            raise LmError("its labels do not fit it")
    except (OSError, ValueError, msgspec.DecodeError, LmError) as error:
        why = explain(error)
        raise LmError("cannot open the card of {name}: {problem}", name=name, problem=why) from None
    return card
