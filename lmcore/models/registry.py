"""The families. Each declares itself here, so that none need be imported until it runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from lmcore.errors import LmError
from lmcore.language import later
from lmcore.models.config import Config
from lmcore.models.settings import Setting, settings_of
from lmcore.text.parts import AnyTokenizerKind

SETTINGS = settings_of(Config)
# To predict the next token, fill a gap, label a whole text, or give each word a vector.
Task = Literal["next-token", "fill", "classify", "vectors"]


@dataclass(frozen=True)
class Family:
    title: str
    location: str  # of its class, or of the module that counts and loads it
    parts: tuple[str, ...]  # what it is built from; each part brings its settings
    formula: str = ""  # for a recurrent family: the line above its Gates view
    trainer: Literal["counting", "fitting", "sampling", "gradient"] = "gradient"
    tasks: tuple[Task, ...] = ("next-token",)  # the first is the usual one
    tokenizer: AnyTokenizerKind | None = None  # if it can have only one
    fixed: Mapping[str, Any] = frozendict()  # fields of its config that are not settings

    @property
    def neural(self) -> bool:
        return self.trainer == "gradient"

    @property
    def has_steps(self) -> bool:
        """Then its run has a budget, a curve and checkpoints."""
        return self.trainer in ("gradient", "sampling")

    @property
    def settings(self) -> dict[str, Setting]:
        return {name: setting for name, setting in SETTINGS.items() if setting.part in self.parts}

    def load(self) -> Any:
        return resolve_name(self.location)

    def build(self, config: Config) -> Any:
        """A neural family's network, with random weights."""
        if "attention" in self.parts and config.width % (2 * config.heads):
            raise LmError(
                "width {width} must be a multiple of {multiple}, twice the heads",
                width=config.width,
                multiple=2 * config.heads,
            )
        return self.load()(config)


_RNN = later("state = tanh(W · input + U · last state): with no gates, all is rewritten")
_LSTM = later("cell = forget × last cell + input × proposal;  state = output × tanh(cell)")
_SSM = later("keep = exp(−step × rate), one for each ¼ of the units; state is as read out")
_TINY_VIT = {
    "causal": False,
    "patch": 4,
    "context": 1024,
    "width": 48,
    "heads": 3,
    "feed_forward": 96,
}

FAMILIES = {
    "ngram": Family("N-gram", "lmcore.models.ngram", ("counts",), trainer="counting"),
    "rnn": Family("RNN", "lmcore.models.rnn:Rnn", ("layers", "recurrence"), _RNN),
    "lstm": Family("LSTM", "lmcore.models.lstm:Lstm", ("layers", "recurrence"), _LSTM),
    "transformer": Family(
        "Transformer", "lmcore.models.transformer:Transformer", ("layers", "attention", "mask")
    ),
    "moe": Family("MoE", "lmcore.models.moe:Moe", ("layers", "attention", "mask", "experts")),
    "ssm": Family("State-space", "lmcore.models.ssm:Ssm", ("layers",), _SSM),
    "encoder": Family(
        later("Encoder"),
        "lmcore.models.encoder:Encoder",
        ("layers", "attention"),
        tasks=("fill", "classify"),
        tokenizer="bpe",  # which never needs <unk>, so that can mark a gap
        fixed={"causal": False},
    ),
    "bow": Family(
        later("Bag of words"),
        "lmcore.models.bow:BagOfWords",
        ("bag",),
        trainer="fitting",
        tasks=("classify",),
        tokenizer="terms",
    ),
    "skipgram": Family(
        "Skip-gram",
        "lmcore.models.skipgram:SkipGram",
        ("pairs",),
        trainer="sampling",
        tasks=("vectors",),
        tokenizer="terms",
    ),
    "vit": Family(
        "TimeSformer",
        "lmcore.models.vit:TimeSformer",
        ("frames",),
        tasks=("classify",),
        tokenizer="pixels",
        fixed=_TINY_VIT,
    ),
}
MAIN_FAMILIES = ("ngram", "lstm", "transformer", "moe")
GUEST = Family("Guest", "lmcore.guests.model:Guest", ("layers",))


def family_of(name: str) -> Family:
    """For a card, whose family may also be that of the guests."""
    return FAMILIES.get(name, GUEST)


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise LmError(
            "no family is named {name}; there are {families}",
            name=name,
            families=", ".join(FAMILIES),
        )
    return FAMILIES[name]
