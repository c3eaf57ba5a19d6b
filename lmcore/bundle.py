"""A model with its tokenizer and card, and the folder that they are saved in.

The weights and the tokenizer carry a checksum in their file names, and the card names them. The
card is written last and in one step, so a folder always holds a whole model, old or new.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from lmcore.card import CARD, Card, read_card
from lmcore.errors import LmError, explain
from lmcore.files import write_atomically
from lmcore.language import _
from lmcore.models.precision import expand, shrink
from lmcore.models.protocol import Model
from lmcore.models.registry import family_named
from lmcore.text.kinds import TOKENIZERS
from lmcore.text.parts import TokenizerKind, open_part
from lmcore.text.tokenizer import START, Tokenizer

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
        return (START, *self.tokenizer.encode_typed(open_part(prompt, self.card.cut)))


def save(bundle: Bundle, folder: Path) -> None:
    weights = safetensors.numpy.save(shrink(bundle.model.tensors(), bundle.card.bits))
    tokenizer = bundle.tokenizer.to_bytes()
    ending = "model" if bundle.tokenizer.kind == "bpe" else "json"
    card = msgspec.structs.replace(
        bundle.card,
        weights_file=f"weights-{_checksum(weights)}.safetensors",
        tokenizer_file=f"tokenizer-{_checksum(tokenizer)}.{ending}",
    )
    write_atomically(folder / card.weights_file, weights)
    write_atomically(folder / card.tokenizer_file, tokenizer)
    write_atomically(folder / CARD, msgspec.json.format(msgspec.json.encode(card)) + b"\n")
    for file in [*folder.glob("weights-*"), *folder.glob("tokenizer-*")]:
        if file.name not in (card.weights_file, card.tokenizer_file):
            file.unlink()


def load(folder: Path, name: str) -> Bundle:
    card = read_card(folder, name)
    try:
        tokenizer = _tokenizer(card.tokenizer, _read_checked(folder / card.tokenizer_file))
        if len(tokenizer) != card.shape.vocabulary:
            raise LmError(_("its card and its tokenizer differ on the vocabulary"))
        tensors = expand(safetensors.numpy.load(_read_checked(folder / card.weights_file)))
        if not all(np.isfinite(values).all() for values in tensors.values()):
            raise LmError(_("some of its weights are not numbers"))
        model = family_named(card.family).load().from_tensors(card.shape, tensors)
    except DAMAGE as e:
        raise LmError(
            _("the model {name} is damaged: {problem}", name=name, problem=explain(e)[:200])
        ) from None
    return Bundle(name, card, tokenizer, model)


@lru_cache(maxsize=8)
def _tokenizer(kind: TokenizerKind, saved: bytes) -> Tokenizer:
    """Models with equal tokenizers share one, and whatever has been worked out from it."""
    return TOKENIZERS[kind](saved)


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def _read_checked(file: Path) -> bytes:
    data = file.read_bytes()
    if not file.stem.endswith(_checksum(data)):
        raise LmError(_("{name} does not match its checksum", name=file.name))
    return data
