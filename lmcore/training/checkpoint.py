"""All that a run needs to carry on exactly where it was.

The tokens are saved once, so that a resumed run depends on no outside file. The rest is one file,
replaced in one step. Both are in the run's private folder, since they hold its text.
"""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from msgspec import Struct, field
from msgspec.structs import replace

from lmcore import files, folders, store
from lmcore.bundle import DAMAGE
from lmcore.card import FORMAT, Point
from lmcore.checking import decode_saved
from lmcore.errors import LmError, explain
from lmcore.folders import CHECKPOINT, TOKENS
from lmcore.models.protocol import Tensors
from lmcore.text.kinds import TOKENIZERS
from lmcore.training.corpus import Corpus, Facts
from lmcore.training.plan import Plan
from lmcore.training.recipe import Recipe


class Progress(Struct):
    step: int = 0
    seconds: float = 0.0
    tokens: int = 0
    evaluations: int = field(default=0, name="looks")  # how many of the planned ones are done
    recent_loss: float | None = None
    best: Point | None = None
    curve: list[Point] = []

    def point(self, valid_loss: float | None = None, accuracy: float | None = None) -> Point:
        return Point(self.step, self.seconds, self.tokens, self.recent_loss, valid_loss, accuracy)


class Header(Struct, frozen=True):
    format: int
    recipe: Recipe
    plan: Plan
    progress: Progress
    facts: Facts
    once: int


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    plan: Plan
    corpus: Corpus
    progress: Progress
    tensors: dict[str, Tensors]  # "model", "best" and "optimiser"


def save(run: Checkpoint) -> None:
    corpus, folder = run.corpus, folders.made_private(run.recipe.name)
    if not (folder / CHECKPOINT).exists():
        small = np.min_scalar_type(len(corpus.tokenizer) + len(corpus.facts.labels))
        tokens = {
            "train": corpus.train.astype(small),
            "valid": corpus.valid.astype(small),
            "tokenizer": np.frombuffer(corpus.tokenizer.to_bytes(), np.uint8),
        }
        _write(folder / TOKENS, tokens)
    recipe = replace(msgspec.convert(run.recipe.for_card(), Recipe), about=run.recipe.about)
    header = Header(FORMAT, recipe, run.plan, run.progress, corpus.facts, corpus.once)
    flat = {f"{g}/{name}": v for g, group in run.tensors.items() for name, v in group.items()}
    _write(folder / CHECKPOINT, flat, msgspec.json.encode(header).decode())


def _write(file: Path, tensors: Tensors, header: str = "") -> None:
    metadata = {"lmplay": header, "crc": _checksum(tensors, header)}
    files.write_atomically(file, safetensors.numpy.save(tensors, metadata))


def _metadata(file: Path) -> dict[str, str]:
    with safetensors.safe_open(file, "np") as opened:
        return opened.metadata() or {}


def _read(file: Path) -> Tensors:
    tensors, metadata = safetensors.numpy.load_file(file), _metadata(file)
    if metadata["crc"] != _checksum(tensors, metadata["lmplay"]):
        raise LmError("{name} does not match its checksum", name=file.name)
    return tensors


def _checksum(tensors: Tensors, header: str) -> str:
    crc = zlib.crc32(header.encode())
    for name in sorted(tensors):
        crc = zlib.crc32(f"{name}{tensors[name].shape}".encode() + tensors[name].tobytes(), crc)
    return f"{crc:08x}"


def load(name: str) -> Checkpoint:
    folder = folders.private(name)
    try:
        header = decode_saved(_metadata(folder / CHECKPOINT)["lmplay"], Header, FORMAT)
        tensors: dict[str, Tensors] = {"model": {}, "best": {}, "optimiser": {}}
        for key, values in _read(folder / CHECKPOINT).items():
            group, _slash, tensor = key.partition("/")
            tensors[group][tensor] = values
        tokens = _read(folder / TOKENS)
        tokenizer = TOKENIZERS[header.facts.tokenizer](tokens["tokenizer"].tobytes())
        if store.version_of(name):  # another model may have been copied in under the same name
            card = store.card_of(name)
            if (card.config, card.history.text_digest) != (header.plan.config, header.facts.digest):
                raise LmError("its folder now holds another model")
    except (*DAMAGE, msgspec.DecodeError) as e:
        raise LmError("cannot resume {name}: {problem}", name=name, problem=explain(e)) from None
    train, valid = tokens["train"].astype(np.int64), tokens["valid"].astype(np.int64)
    corpus = Corpus(tokenizer, train, header.once, valid, header.facts)
    recipe = replace(header.recipe, name=name)  # it may have been renamed
    return Checkpoint(recipe, header.plan, corpus, header.progress, tensors)


def remove(name: str) -> None:
    folder = folders.private(name)
    with files.unless_busy():  # the model is saved, and stays marked as stopped
        for file in folder / CHECKPOINT, folder / TOKENS, *folder.glob(".*.draft"):
            files.remove(file)
    with suppress(OSError):
        folder.rmdir()
