"""A table of labelled texts as a corpus. Each row is its tokens, then its label, then `</s>`."""

from collections.abc import Iterator
from random import Random

import numpy as np

from lmcore.bundle import Bundle
from lmcore.errors import LmError
from lmcore.language import _
from lmcore.models.protocol import TokenIds
from lmcore.models.registry import FAMILIES
from lmcore.paths import user_path
from lmcore.text.builtin import builtin_at
from lmcore.text.kinds import TOKENIZERS
from lmcore.text.labelled import Example, labels_of, read_labelled, with_one_spelling
from lmcore.text.reading import read_bytes
from lmcore.text.tokenizer import END, SPECIALS, Tokenizer, Tokens
from lmcore.training.corpus import Corpus, Facts, digest_of, vocabulary_for
from lmcore.training.recipe import Recipe, Source

HELD_OUT = 5  # one in so many of each label's texts
MOST_HELD_OUT = 5000
MOST_WEIGHTS = 1_000_000  # of a bag of words; the rarest words are left out, to keep under this
CONTEXT = 128  # the first tokens of a text, which a new encoder reads


def prepare_table(recipe: Recipe, base: Bundle | None) -> Corpus:
    tables = [(source.label, _read(source, recipe)) for source in recipe.sources]
    known = base.card.labels if base else []
    examples = with_one_spelling([*rows for _name, rows in tables], known)
    labels = labels_of(examples)
    if recipe.valid:
        held_out = with_one_spelling([*_read(source, recipe) for source in recipe.valid], labels)
        if new := {example.label for example in held_out} - set(labels):
            raise LmError(
                "the held-out label “{label}” is not in the training table", label=min(new)
            )
    else:
        examples, held_out = _split(examples, Random(0))
    tokenizer = (
        base.tokenizer if base else _tokenizer(recipe, [e.text for e in examples], len(labels))
    )
    context = base.card.config.context if base else recipe.settings.get("context", CONTEXT)
    train, valid = (_pack(tokenizer, rows, labels, context) for rows in (examples, held_out))
    facts = Facts(
        cut="lines",
        tokenizer=tokenizer.kind,
        read=[_("{title}: {count:,} rows", title=name, count=len(rows)) for name, rows in tables],
        notes=list(_notes(examples, held_out)),
        valid_sizes={},
        examples=[],
        digest=digest_of(recipe, tokenizer, valid),
        first_unknown="",
        labels=labels,
    )
    return Corpus(tokenizer, train, len(train), valid, facts, [e.text for e in held_out])


def rows_of(packed: Tokens, vocabulary: int) -> tuple[list[TokenIds], Tokens]:
    """The texts, and the numbers of their labels."""
    ends, tokens = np.flatnonzero(packed == END), packed.tolist()
    spans = zip([0, *ends + 1], ends - 1, strict=False)
    return [tuple(tokens[first:last]) for first, last in spans], packed[ends - 1] - vocabulary


def _pack(tokenizer: Tokenizer, rows: list[Example], labels: list[str], context: int) -> Tokens:
    numbers = {label: len(tokenizer) + number for number, label in enumerate(labels)}
    encoded = zip(tokenizer.encode_parts([row.text for row in rows]), rows, strict=True)
    packed = (*(*tokenizer.framed(t, context), numbers[row.label], END) for t, row in encoded)
    return np.fromiter(packed, np.int64)


def _tokenizer(recipe: Recipe, texts: list[str], labels: int) -> Tokenizer:
    kind = FAMILIES[recipe.family].tokenizer or "bpe"
    usual = MOST_WEIGHTS // labels if kind == "terms" else vocabulary_for(kind, texts, recipe, True)
    tokenizer = TOKENIZERS[kind].learn(texts, recipe.vocabulary or usual)
    if len(tokenizer) == len(SPECIALS):
        raise LmError("the texts have no words")
    return tokenizer


def _read(source: Source, recipe: Recipe) -> list[Example]:
    encoding: str | None = "utf-8"
    if builtin := builtin_at(source.path):
        name, data = source.path, builtin.load().encode()
    elif source.path:
        (name, data), encoding = read_bytes(user_path(source.path)), recipe.encoding
    else:
        name, data = source.label, source.text.encode()
    return read_labelled(name, data, encoding, recipe.text_column, recipe.label_column)


def _split(examples: list[Example], random: Random) -> tuple[list[Example], list[Example]]:
    """A share of each label is held out. A text that comes twice stays on one side."""
    by_label: dict[str, list[str]] = {}
    for text, label in {example.text: example.label for example in examples}.items():
        by_label.setdefault(label, []).append(text)
    one_in = max(HELD_OUT, -(-len(examples) // MOST_HELD_OUT))
    held = {*random.sample(texts, len(texts) // one_in) for texts in by_label.values()}
    return [e for e in examples if e.text not in held], [e for e in examples if e.text in held]


def _notes(examples: list[Example], held_out: list[Example]) -> Iterator[str]:
    seen = {example.text for example in examples}
    if not held_out:
        yield _("no label has {count} texts, so none was held out", count=HELD_OUT)
    elif repeated := sum(example.text in seen for example in held_out):
        yield _("{count:,} of the held-out texts are also in the training table", count=repeated)
