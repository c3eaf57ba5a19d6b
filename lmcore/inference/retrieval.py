"""Retrieval-augmented prediction: BM25 finds passages for the prompt, and a model uses them."""

import os
import re
from dataclasses import replace
from functools import lru_cache

import msgspec
lazy import bm25s

from lmcore.bundle import Bundle
from lmcore.checking import check_range
from lmcore.errors import LmError
from lmcore.inference.candidates import Prediction, next_words
from lmcore.inference.reader import Reader
from lmcore.inference.word_rank import rescored, word_probability
from lmcore.inference.words import word_spans
from lmcore.limits import MAX_DOCUMENT, MAX_PROMPT
from lmcore.models import ngram
from lmcore.models.config import Config
from lmcore.text.lookup import CharTokenizer
from lmcore.text.normal import nfc

PASSAGE = 200  # characters, about
QUERY = 120  # characters from the end of the prompt
# Up to a full stop, a Chinese one or a line end; or as much as will do, where there is none.
_SENTENCE = re.compile(r"[^\n]{1,400}?(?:[.!?]+[\"”’]?(?= )|[。！？]+[”’]?|(?=\n)|\Z)|[^\n]{400}")


def split_passages(text: str) -> list[str]:
    """Runs of whole sentences. Lines that were only wrapped are joined again."""
    passages: list[str] = []
    for paragraph in re.split(r"\n\s*\n", text):
        passages.append("")
        for sentence in _SENTENCE.findall(re.sub(r"\s+", " ", paragraph)):
            if len(passages[-1]) + len(sentence) > PASSAGE:
                passages.append("")
            passages[-1] += sentence
    return [passage.strip() for passage in passages if passage.strip()]


def terms(text: str) -> list[str]:
    """Words in lower case. Chinese has no spaces, so it also gives each pair of characters."""
    words = [text[a:b].casefold() for a, b in word_spans(text) if text[a].isalnum()]
    return words + re.findall(r"(?=([一-鿿]{2}))", text)


class Document:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_DOCUMENT:
            raise LmError(
                "a document to retrieve from has a limit of {limit:,} characters",
                limit=MAX_DOCUMENT,
            )
        self.passages = split_passages(nfc(text))
        found = [terms(passage) for passage in self.passages]
        if not any(found):
            raise LmError("the document has no words")
        # With tqdm, bm25s starts a process for a lock, which fails where the app has taken stderr.
        os.environ.setdefault("DISABLE_TQDM", "1")
        self.index = bm25s.BM25()  # Robertson and Zaragoza 2009
        self.index.index(found, show_progress=False)

    def for_a_question(self, question: str) -> tuple[str, ...]:
        """For a chat model, which can use more. If none matches, it gets the document's opening."""
        return self.search(question, 4, len(question)) or tuple(self.passages[3::-1])

    def search(self, prompt: str, count: int = 2, last: int = QUERY) -> tuple[str, ...]:
        """The best passages, best first. One that shares no word with the prompt is never given."""
        if not (query := terms(nfc(prompt)[-last:])):
            return ()
        scores = self.index.get_scores(query)
        best = (-scores).argsort(kind="stable")[:count]
        return tuple(self.passages[n] for n in best if scores[n] > 0)


@lru_cache(maxsize=4)
def _cache_model(host: Bundle, passages: tuple[str, ...]) -> Reader:
    """An N-gram of the passages (Kuhn and De Mori 1990), in tokens that hide no word."""
    tokenizer, passages = host.tokenizer, tuple(map(nfc, passages))
    if tokenizer.kind != "bpe":
        tokenizer = CharTokenizer.learn([" ", *passages], 10_000)
    config = Config(vocabulary=len(tokenizer), order=6, smoothing="interpolated", interpolation=0.8)
    # With a space at the end, so that the last word is seen to end too.
    model = ngram.learn(config, tokenizer.pack([" ".join([*passages, ""])], "stream"))
    card = msgspec.structs.replace(host.card, config=config, cut="stream")
    return Reader(Bundle("passages", card, tokenizer, model))


def _prefixed(text: str, passages: tuple[str, ...]) -> str:
    return "\n".join([*reversed(passages), text])[-MAX_PROMPT:]  # the best one nearest the prompt


def chance_with(
    reader: Reader, text: str, passages: tuple[str, ...], weight: float, word: str
) -> float:
    """One word's probability in the mixture of `next_words_with`."""
    own, found = word_probability(reader, _prefixed(text, passages), word)
    copied, _ = word_probability(_cache_model(reader.bundle, passages), text, word, found.typed)
    return (1 - weight) * own + weight * copied


def next_words_with(
    reader: Reader, text: str, passages: tuple[str, ...], weight: float = 0.3, top: int = 10
) -> Prediction:
    """(1 - weight) · the model after reading the passages + weight · an N-gram of the passages.

    A small model hardly uses what it has read, so the N-gram does most of the copying.
    """
    check_range("weight", weight, 0, 1)
    if not passages:
        return next_words(reader, text, top)
    prefixed = _prefixed(text, passages)
    cache = _cache_model(reader.bundle, passages)
    own = next_words(reader, prefixed, top, quick=True)
    copied = next_words(cache, text, top, quick=True)
    both = list({(c.word, c.typed): c for c in (*copied.candidates, *own.candidates)}.values())
    by_model, by_cache = rescored(reader, prefixed, both, own), rescored(cache, text, both, copied)
    chances = zip(both, by_model, by_cache, strict=True)
    mixed = [replace(c, probability=(1 - weight) * a + weight * b) for c, a, b in chances]
    return replace(own, candidates=tuple(sorted(mixed, key=lambda c: -c.probability)[:top]))
