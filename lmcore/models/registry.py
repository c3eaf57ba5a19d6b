"""The families. Each is imported when it is first used, because torch is slow to import."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from lmcore.errors import LmError
from lmcore.language import _, later

_NGRAM = ("order", "smoothing", "add_k", "interpolation")
_NEURAL = ("layers", "width", "context", "dropout")
_RECURRENT = (*_NEURAL, "embedding")
_ATTENTION = (*_NEURAL, "heads", "feed_forward", "positions", "norm", "scale", "causal")
_MOE = (*_ATTENTION, "experts", "top_k", "balance")


@dataclass(frozen=True)
class Family:
    title: str
    location: str
    settings: tuple[str, ...]  # the fields of `Shape` that it reads
    formula: str = ""  # for a recurrent family: the line above its Gates view

    @property
    def neural(self) -> bool:
        return "width" in self.settings

    def load(self) -> Any:
        """The class, which follows `Model`."""
        return resolve_name(self.location)


_RNN = later("state = tanh(W · input + U · last state): with no gates, all is rewritten")
_LSTM = later("cell = forget × last cell + input × proposal;  state = output × tanh(cell)")
_SSM = later("keep = exp(−step × rate), one for each ¼ of the units; state is as read out")

FAMILIES = {
    "ngram": Family("N-gram", "lmcore.models.ngram.model:Ngram", _NGRAM),
    "rnn": Family("RNN", "lmcore.models.rnn:Rnn", _RECURRENT, _RNN),
    "lstm": Family("LSTM", "lmcore.models.lstm:Lstm", _RECURRENT, _LSTM),
    "transformer": Family("Transformer", "lmcore.models.transformer:Transformer", _ATTENTION),
    "moe": Family("MoE", "lmcore.models.moe:Moe", _MOE),
    "ssm": Family("State-space", "lmcore.models.ssm:Ssm", _NEURAL, _SSM),
}
MAIN_FAMILIES = ("ngram", "lstm", "transformer", "moe")


GUEST = Family("Guest", "lmcore.guests.model:Guest", ("layers", "width", "context", "heads"))


def family_of(name: str) -> Family:
    """For a card, whose family may also be that of the guests."""
    return FAMILIES.get(name, GUEST)


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise LmError(
            _(
                "no family is named {name}; there are {families}",
                name=name,
                families=", ".join(FAMILIES),
            )
        )
    return FAMILIES[name]
