"""A model with its tokenizer and card, and the folder that they are saved in.

The weights and the tokenizer carry a checksum in their file names, and the card names them. The
card is written last and in one step, so a folder always holds a whole model, old or new.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from lmcore import folders
from lmcore.card import CARD, Card, encode_card, read_card
from lmcore.errors import LmError, explain
from lmcore.files import remove, unless_busy, write_atomically
from lmcore.models.config import Config
from lmcore.models.protocol import Model, Tensors
from lmcore.models.registry import family_named
from lmcore.runtime.quantise import expand, shrink
from lmcore.text.kinds import TOKENIZERS
from lmcore.text.parts import AnyTokenizerKind, open_part
from lmcore.text.tokenizer import START, Tokenizer
lazy from lmcore.runtime.model import TorchModel

# What reading a damaged file can raise.
DAMAGE = (OSError, KeyError, ValueError, RuntimeError, safetensors.SafetensorError, LmError)


@dataclass(frozen=True, eq=False)
class Bundle:
    name: str
    card: Card
    tokenizer: Tokenizer
    model: Model

    def prompt_tokens(self, prompt: str) -> tuple[int, ...]:
        """A prompt begins as the model's training text did."""
        tokens = self.tokenizer.encode_typed(open_part(prompt, self.card.cut))
        from_a_template = tokens and tokens[0] in self.tokenizer.names
        return tokens if from_a_template else (START, *tokens)

    def whole_tokens(self, text: str) -> tuple[int, ...]:
        """For a classifier, which reads a text at once."""
        return self.tokenizer.framed(self.tokenizer.encode_typed(text), self.card.config.context)


def save(bundle: Bundle, folder: Path) -> None:
    weights = safetensors.numpy.save(shrink(bundle.model.tensors(), bundle.card.bits))
    tokenizer = bundle.tokenizer.to_bytes()
    ending = "model" if bundle.tokenizer.kind == "bpe" else "json"
    card = msgspec.structs.replace(
        bundle.card,
        weights_file=f"weights-{folders.checksum(weights)}.safetensors",
        tokenizer_file=f"tokenizer-{folders.checksum(tokenizer)}.{ending}",
    )
    stale = folders.parts(folder)
    write_atomically(folder / card.weights_file, weights)
    write_atomically(folder / card.tokenizer_file, tokenizer)
    write_atomically(folder / CARD, encode_card(card))
    for file in stale:
        if file.name not in (card.weights_file, card.tokenizer_file):
            with unless_busy():
                remove(file)


def load(folder: Path, name: str) -> Bundle:
    card = read_card(folder, name)
    try:
        tokenizer = _tokenizer(card.tokenizer, _read_checked(folder / card.tokenizer_file))
        if len(tokenizer) != card.config.vocabulary:
            raise LmError("its card and its tokenizer differ on the vocabulary")
        tensors = expand(safetensors.numpy.load(_read_checked(folder / card.weights_file)))
        if not all(np.isfinite(values).all() for values in tensors.values()):
            raise LmError("some of its weights are not numbers")
        model = model_of(card.family, card.config, tensors)
    except DAMAGE as error:
        why = explain(error)[:200]
        raise LmError("the model {name} is damaged: {problem}", name=name, problem=why) from None
    return Bundle(name, card, tokenizer, model)


def model_of(name: str, config: Config, tensors: Tensors) -> Model:
    """A model of the named family, made fast and ready to run."""
    family = family_named(name)
    if family.neural:
        return TorchModel.load(family, config, tensors)
    return family.load().from_tensors(config, tensors)


@lru_cache(maxsize=8)
def _tokenizer(kind: AnyTokenizerKind, saved: bytes) -> Tokenizer:
    """Models with equal tokenizers share one, and whatever has been worked out from it."""
    return TOKENIZERS[kind](saved)


def _read_checked(file: Path) -> bytes:
    data = file.read_bytes()
    if not file.stem.endswith(folders.checksum(data)):
        raise LmError("{name} does not match its checksum", name=file.name)
    return data
