"""Making a model of an ARPA or word2vec file, which names its tokens but not how to find them."""

import json
import re
from pathlib import Path
from typing import Literal, cast, get_args

import numpy as np
lazy from sentencepiece import sentencepiece_model_pb2 as proto

from lmcore.bundle import Bundle
from lmcore.card import Card, History
from lmcore.checking import checked
from lmcore.errors import LmError
from lmcore.models.config import Config
from lmcore.models.ngram.arpa import BYTES, COMMENT
from lmcore.models.ngram.arpa_reading import read_arpa
from lmcore.models.ngram.listed import Listed, arrange
from lmcore.models.skipgram import SkipGram
from lmcore.text.bpe import BpeTokenizer
from lmcore.text.lookup import CharTokenizer, WordTokenizer
from lmcore.text.normal import nfc
from lmcore.text.parts import Cut, TokenizerKind
from lmcore.text.reading import decode
from lmcore.text.tokenizer import SPECIALS, Tokenizer
from lmcore.text.word2vec import read_vectors

_OURS = re.compile(COMMENT.format(*(f"({'|'.join(get_args(t))})" for t in (TokenizerKind, Cut))))


def import_vectors(file: Path, name: str) -> Bundle:
    try:
        words, vectors = read_vectors(file)
        sizes = {"vocabulary": len(SPECIALS) + len(words), "dimensions": vectors.shape[1]}
        config = checked(sizes, Config)
    except LmError as error:
        raise LmError("cannot import {name}: {error}", name=file.name, error=error) from None
    model = SkipGram(config, np.pad(vectors, [(len(SPECIALS), 0), (0, 0)]))
    card = Card(
        family="skipgram",
        config=config,
        tokenizer="word",
        cut="stream",
        parameters=model.vectors.size,
        active_parameters=model.vectors.size,
        history=History(recipe={"imported": file.name}),
    )
    return Bundle(name, card, WordTokenizer(json.dumps(words).encode()), model)


def import_arpa(file: Path, name: str, kind: Literal["char", "word"] | None = None) -> Bundle:
    try:
        arpa = read_arpa(file)
        words = _as_text(arpa.words[len(SPECIALS) :])
        ours = _OURS.search(arpa.comments.decode(errors="replace"))
        tokenizer = _tokenizer(words, kind or (ours[1] if ours else _kind_of(words)))
    except LmError as error:
        raise LmError("cannot import {name}: {error}", name=file.name, error=error) from None
    config = Config(vocabulary=len(tokenizer), order=len(arpa.orders))
    model = Listed(config, arrange(arpa.orders, config.vocabulary))
    notes = ["the file has no <unk>, so an unknown word has a probability of 1e-100, as in KenLM"]
    total, active = model.parameter_counts()
    card = Card(
        family="ngram",
        config=config,
        tokenizer=tokenizer.kind,
        cut=cast("Cut", ours[2]) if ours else "stream" if "</s>" in arpa.missing else "lines",
        parameters=total,
        active_parameters=active,
        history=History(recipe={"imported": file.name}, notes=notes * ("<unk>" in arpa.missing)),
    )
    return Bundle(name, card, tokenizer, model)


def _as_text(words: list[bytes]) -> list[str]:
    """With composed accents, as a text will have them, unless that would make two words one."""
    if not words:
        raise LmError("it lists no words")
    joined = b"\n".join(words)
    try:
        found = joined.decode().split("\n")
    except UnicodeDecodeError:
        found = decode(joined, "its words").content.split("\n")
    if len(found) != len(words):
        raise LmError("its words cannot be read; save it as UTF-8")
    composed = [nfc(word) for word in found]
    return composed if len(set(composed)) == len(found) else found


def _kind_of(words: list[str]) -> TokenizerKind:
    if words[: len(BYTES)] == BYTES:
        return "bpe"
    return "char" if "▁" in words and all(len(_spelled(w)) == 1 for w in words) else "word"


def _spelled(word: str) -> str:
    """The inverse of `arpa_words`."""
    return re.sub(r"<U\+([0-9A-F]{4})>", lambda m: chr(int(m[1], 16)), word.replace("▁", " "))


def _tokenizer(words: list[str], kind: str) -> Tokenizer:
    if kind == "word":
        return WordTokenizer(json.dumps(words).encode())
    if kind == "char":
        if long := [word for word in words if len(_spelled(word)) != 1]:
            raise LmError("“{word}” is not one character", word=long[0][:40])
        return CharTokenizer(json.dumps([_spelled(word) for word in words]).encode())
    if words[: len(BYTES)] != BYTES:
        raise LmError("its 1-grams do not begin with the 256 bytes, as they did when exported")
    # The pieces stand in the order in which they were merged, which is all that encoding needs.
    message = proto.ModelProto  # type: ignore[attr-defined]
    piece = message.SentencePiece
    learned = [_spelled(word).replace(" ", "▁") for word in words[len(BYTES) :]]
    made = message(
        pieces=[
            piece(piece=SPECIALS[0], type="UNKNOWN"),
            *(piece(piece=mark, type="CONTROL") for mark in SPECIALS[1:]),
            *(piece(piece=byte, type="BYTE") for byte in BYTES),
            *(piece(piece=text, score=-rank) for rank, text in enumerate(learned)),
        ],
        trainer_spec={"model_type": "BPE", "byte_fallback": True},
        normalizer_spec={"add_dummy_prefix": False, "remove_extra_whitespaces": False},
    )
    return BpeTokenizer(made.SerializeToString())
