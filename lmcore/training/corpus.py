"""The text of a run as tokens: what is trained on, and what is held out."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import isqrt

import numpy as np
from msgspec import Struct, field

from lmcore.bundle import Bundle
from lmcore.errors import LmError
from lmcore.language import _
from lmcore.limits import MAX_MIX, MAX_VOCABULARY
from lmcore.models.registry import FAMILIES
from lmcore.text.builtin import builtin_at
from lmcore.text.kinds import TOKENIZERS
from lmcore.text.parts import AnyTokenizerKind, Cut, count_bytes
from lmcore.text.tasks import question_and_answer
from lmcore.text.tokenizer import START, Tokenizer, Tokens
from lmcore.training import mixing
from lmcore.training.mixing import size
from lmcore.training.recipe import Recipe

# No processor trains on more characters a second than this, so a short run need not read more.
FASTEST_READING = 300_000
LEAST_READ = 3_000_000
MOST_TERMS = 50_000
NEURAL_WORDS = 10_000  # each word in the vocabulary slows every step of a neural model

type Parts = list[str]  # pieces of text, each of which a model reads from a fresh start


class Facts(Struct, frozen=True):
    """What is known about the text besides its tokens."""

    cut: Cut
    tokenizer: AnyTokenizerKind
    read: list[str]  # a line a source
    notes: list[str]
    valid_sizes: dict[str, tuple[int, int]]  # for each held-out source, its tokens and bytes
    examples: list[tuple[str, str]]  # a task's held-out questions and answers
    digest: str
    first_unknown: str = field(name="stranger")  # word or character, of the held-out text
    labels: list[str] = []  # of a table; each is a token too, after the tokenizer's own


@dataclass(frozen=True)
class Corpus:
    tokenizer: Tokenizer
    train: Tokens  # every source once, and then the repeats of those that weigh more than 1
    once: int  # where the repeats begin; counting them would mislead Kneser-Ney
    valid: Tokens
    facts: Facts
    texts: Sequence[str] = ()  # a table's held-out texts, where their tokens cannot spell them


def prepare(recipe: Recipe, neural: bool, base: Bundle | None = None) -> Corpus:
    """Read the sources, hold some out, mix the rest, learn a tokenizer, and tokenise."""
    builtin = builtin_at(recipe.sources[0].path)
    is_task = bool(builtin and builtin.is_task)
    cut = recipe.cut or (base.card.cut if base else builtin.cut if builtin else "stream")
    chosen = FAMILIES[recipe.family].tokenizer or recipe.tokenizer
    kind = base.tokenizer.kind if base else chosen or ("char" if is_task else "bpe")
    sources, valid, read = _read(recipe, cut, whole_words=kind in ("word", "terms"))
    held = list(chain.from_iterable(valid.values()))
    share = _share_to_read(recipe, sources, neural)
    once: list[Parts] = []
    repeats: list[Parts] = []
    for parts, source in zip(sources, recipe.sources, strict=True):
        weight = source.weight * share
        parts = mixing.sample(parts, weight)
        # An N-gram cannot learn to copy, so practice goes with the repeats, which it never counts.
        (repeats if source.practice else once).append(parts)
        repeats += [parts] * (int(weight) - 1)
        repeats += [mixing.sample(parts, weight % 1)] if weight > 1 and weight % 1 else []
    counted = [*parts for parts in once or repeats]

    if base:
        tokenizer = base.tokenizer
    else:
        wanted = recipe.vocabulary or vocabulary_for(kind, counted, recipe, neural)
        tokenizer = TOKENIZERS[kind].learn([*parts for parts in once + repeats], wanted)
    pieces = _pack(tokenizer, once + repeats, cut)
    train = np.concatenate(pieces)
    valid_tokens = {title: tokenizer.pack(parts, cut) for title, parts in valid.items()}
    packed = np.concatenate([train[:0], *valid_tokens.values()])
    has_answers = is_task and cut == "lines" and recipe.objective == "next-token"
    facts = Facts(
        cut,
        kind,
        read,
        list(_notes(share, counted, held)),
        {title: (len(valid_tokens[title]), count_bytes(p, cut)) for title, p in valid.items()},
        [question_and_answer(line) for line in held[:200]] if has_answers else [],
        digest_of(recipe, tokenizer, packed),
        next(filter(None, map(tokenizer.first_unknown, held)), ""),
    )
    return Corpus(tokenizer, train, sum(map(len, pieces[: len(once) or None])), packed, facts)


def digest_of(recipe: Recipe, tokenizer: Tokenizer, valid: Tokens) -> str:
    """Equal for runs whose held-out losses mean the same."""
    task = recipe.objective.removeprefix("next-token").encode()
    return hashlib.sha256(tokenizer.to_bytes() + valid.tobytes() + task).hexdigest()[:12]


def _read(
    recipe: Recipe, cut: Cut, whole_words: bool
) -> tuple[list[Parts], dict[str, Parts], list[str]]:
    """Each source's training parts, the held-out parts by source, and what was read."""
    found = [mixing.read_source(source, cut, recipe.encoding) for source in recipe.sources]
    valid: dict[str, Parts] = defaultdict(list)
    for source in recipe.valid:
        valid[source.title] += mixing.read_source(source, cut, recipe.encoding)[0]
    sources, total = [], sum(size(parts) for parts, _line in found)
    for source, (parts, _line) in zip(recipe.sources, found, strict=True):
        most = mixing.MOST_HELD_OUT * size(parts) // total if total >= mixing.TINY else 0
        if not recipe.valid and size(parts) >= 100 and most:
            parts, held = mixing.hold_out(parts, most, whole_words)
            valid[source.title] += held
        sources.append(mixing.reshape(parts, source, cut))
    return sources, valid, [line for _parts, line in found]


def _share_to_read(recipe: Recipe, sources: list[Parts], neural: bool) -> float:
    total = sum(size(parts) * s.weight for parts, s in zip(sources, recipe.sources, strict=True))
    if not total:
        raise LmError("thinning or practice left no text to train on")
    share = 1.0
    if neural and not recipe.steps and recipe.device in ("auto", "cpu"):
        share = min(1.0, max(LEAST_READ, FASTEST_READING * recipe.budget) / total)
    if total * share > MAX_MIX:
        raise LmError("the weighted text is over the limit of {limit:,} characters", limit=MAX_MIX)
    return share


def _notes(share: float, train: Parts, held: Parts) -> Iterator[str]:
    if share < 1:
        yield _(
            "the text is more than the run could read: it uses an even {share:.0%} of it",
            share=share,
        )
    if not held:
        yield _("the text is too short to hold any out, so there is no held-out score")
    elif (seen := mixing.repeated_share(train, held)) >= 0.1:
        yield _("about {share:.0%} of the held-out text is also in the training text", share=seen)


def _pack(tokenizer: Tokenizer, sources: list[Parts], cut: Cut) -> list[Tokens]:
    """A source that comes again is tokenised once. A stream keeps only its very first `<s>`."""
    distinct = {id(parts): parts for parts in sources}
    packed = {key: tokenizer.pack(parts, cut) for key, parts in distinct.items()}
    first, *rest = (packed[id(parts)] for parts in sources)
    if cut == "stream":
        first, *rest = (tokens[tokens != START] for tokens in (first, *rest))
        first = np.concatenate([[START], first])
    return [first, *rest]


def vocabulary_for(kind: AnyTokenizerKind, parts: Parts, recipe: Recipe, neural: bool) -> int:
    if kind == "terms":  # a word must come several times, to get a good vector
        return min(MOST_TERMS, 300 + 25 * isqrt(size(parts)) // 4)
    if kind != "bpe":
        return NEURAL_WORDS if neural else MAX_VOCABULARY
    # More tokens say more with each step, but each needs examples, and makes every step dearer.
    budget = recipe.steps / 15 if recipe.steps else recipe.budget
    merges = min(size(parts) / 200, 20 * budget if neural else 8000)
    alphabet = len(set("".join(mixing.sample(parts, 200_000 / size(parts)))))
    return int(min(8192, 300 + alphabet + merges))
