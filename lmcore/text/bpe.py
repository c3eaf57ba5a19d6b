"""Byte-pair encoding (Sennrich et al. 2016) by sentencepiece, set up to lose nothing.

A character that has no token of its own is spelled as its UTF-8 bytes.
"""

import io
import os
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched, islice
from typing import Self

import sentencepiece

from lmcore.text.tokenizer import END, SPECIALS, START, UNKNOWN, Tokenizer

SPACE_MARK = "▁"  # what sentencepiece writes for a space
RESERVED = len(SPECIALS) + 256
NEWLINE = len(SPECIALS) + ord("\n")  # the token of that byte
SAMPLE_PER_TOKEN = 500  # characters of text to learn from, for each token wanted
LINES_AT_ONCE = 10_000  # which sentencepiece shares out among its threads
THREADS = os.process_cpu_count() or 1
# A run of text that is short enough for sentencepiece, and holds no character that it drops.
_CHUNK = re.compile(r"[^\n\0▁▅]{1,800}")
# No token goes on from a word into a space, or from a Chinese character into a mark.
_STRETCH = re.compile(r".{1000,}?(?:(?<=\w)(?= )|(?<=[一-鿿])(?=[，。]))|.+", re.DOTALL)


class BpeTokenizer(Tokenizer):
    kind = "bpe"

    def __init__(self, saved: bytes) -> None:
        self.saved = saved
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=saved)
        learned = self.processor.id_to_piece(list(range(RESERVED, len(self.processor))))
        self.pieces = [b""] * len(SPECIALS) + [bytes([byte]) for byte in range(256)]
        self.pieces += [piece.replace(SPACE_MARK, " ").encode() for piece in learned]

    @classmethod
    def learn(cls, parts: list[str], size: int) -> Self:
        """Learn at most `size` tokens from an even sample of the text."""
        share = size * SAMPLE_PER_TOKEN / max(1, sum(map(len, parts)))
        draw = random.Random(0).random
        sample = "\n".join(c for part in parts for c in _CHUNK.findall(part) if draw() < share)
        # Chinese has more characters than we have tokens: the rarest are left to their bytes.
        rare = Counter(sample).most_common()[(size - RESERVED) * 3 // 4 :]
        sample = sample.translate({ord(character): "\n" for character, _ in rare})
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            # The extra line gives the space a token even where the text has none.
            sentence_iterator=iter([". .", *filter(None, sample.split("\n"))]),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            required_chars=SPACE_MARK,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            add_dummy_prefix=False,
            allow_whitespace_only_pieces=True,
            split_digits=True,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            num_threads=1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    def encode(self, text: str) -> list[int]:
        # A literal ▁ would come back as a space, so it is spelled in bytes.
        first, *rest = text.split(SPACE_MARK)
        tokens: list[int] = self.processor.encode(first)
        for run in rest:
            tokens += [len(SPECIALS) + byte for byte in SPACE_MARK.encode()]
            tokens += self.processor.encode(run)
        return tokens

    def stretches(self, text: str) -> list[str]:
        return _STRETCH.findall(text)

    def encode_parts(self, parts: list[str]) -> Iterator[list[int]]:
        # No token crosses a line end, and sentencepiece is much faster on short texts.
        lines = self._encode_lines(line for part in parts for line in part.split("\n"))
        for part in parts:
            tokens = next(lines)
            for line in islice(lines, part.count("\n")):
                tokens += NEWLINE, *line
            yield tokens

    def _encode_lines(self, lines: Iterable[str]) -> Iterator[list[int]]:
        for batch in batched(lines, LINES_AT_ONCE, strict=False):
            encoded = self.processor.encode(list(batch), num_threads=min(len(batch), THREADS))
            for line, tokens in zip(batch, encoded, strict=True):
                yield self.encode(line) if SPACE_MARK in line else tokens

    def to_bytes(self) -> bytes:
        return self.saved
