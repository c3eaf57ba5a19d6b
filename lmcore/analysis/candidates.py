"""The likeliest next words, or next tokens, of a text."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from lmcore.analysis.reader import Reader
from lmcore.analysis.search import MAX_PATH_TOKENS, Node, Search
from lmcore.checking import check_range
from lmcore.errors import LmError
from lmcore.language import _
from lmcore.limits import MAX_PROMPT, MAX_VOCABULARY
from lmcore.models.protocol import Floats, Path
from lmcore.text.parts import open_part
from lmcore.text.tokenizer import END, SPECIALS, UNKNOWN

FLOOR = 2e-3  # divided by the number of candidates: less likely paths are dropped
QUICK_BARS = (0.002, 0.002, 0.01, 0.03, 0.1)  # what a path must hold to be followed, pass by pass
LOWEST_FLOOR = 1e-8
MATTERS = 1e-3  # a path to a listed word is followed if it holds this much probability
PATHS_PER_CANDIDATE = 60  # only an untrained model, which finds all words alike, needs so many


@dataclass(frozen=True)
class Candidate:
    word: str
    adds: str  # what accepting it appends to the text; nothing for the end of the text
    probability: float
    typed: int = 0  # for a completion, how many of its characters are in the text already
    token: int | None = None  # for a raw token, its number


@dataclass(frozen=True)
class Prediction:
    candidates: tuple[Candidate, ...]
    seen: str  # the end of the text that the model sees
    seen_tokens: int
    tokens: int  # in the whole text

    @property
    def other(self) -> float:
        """The probability of everything that is not listed."""
        return max(0.0, 1 - sum(candidate.probability for candidate in self.candidates))


def check_prompt(text: str) -> None:
    if len(text) > MAX_PROMPT:
        raise LmError(
            _(
                "the text has {count:,} characters; the limit is {limit:,}",
                count=len(text),
                limit=MAX_PROMPT,
            )
        )


def next_words(reader: Reader, text: str, top: int = 10, quick: bool = False) -> Prediction:
    """Whole words, marks and the end of the text. They exclude each other, so sum to at most 1.

    A `quick` list is the top of the same list: it stops short of words that are both unlikely and
    many tokens long, which take the most passes to find.
    """
    check_prompt(text)
    check_range("top", top, 1, MAX_VOCABULARY)
    if (candidates := reader.lists.get((text, top, quick))) is None:
        if reader.bundle.tokenizer.kind == "word":
            candidates = word_token_candidates(reader, text, top)
        else:
            candidates = (quick and _quick_list(reader, text, top)) or _full_list(reader, text, top)
        reader.lists[text, top, quick] = candidates
    return _prediction(reader, text, candidates)


def _full_list(reader: Reader, text: str, top: int) -> list[Candidate]:
    """Where a few words take nearly everything, search again and again with a lower floor."""
    floor, budget = FLOOR / max(top, 10), PATHS_PER_CANDIDATE * max(top, 10)
    while True:
        search = Search(reader, text, floor)
        while search.followed < budget and search.step(_could_change_the_list(search, top, 0.0)):
            pass
        clear = sum(search.probability(guess) > 2 * floor for guess in search.masses)
        if clear >= top or floor < LOWEST_FLOOR or search.followed >= budget:
            return _listed(search, top)
        floor /= 8


def _quick_list(reader: Reader, text: str, top: int) -> list[Candidate]:
    # With one token a character every word takes many passes, so the bar stays low.
    bars = QUICK_BARS[: 1 if reader.bundle.tokenizer.kind == "char" else None]
    search = Search(reader, text, FLOOR / max(top, 10), letters_floor=MATTERS)
    for bar in chain(bars, repeat(bars[-1], MAX_PATH_TOKENS)):
        if not search.step(_could_change_the_list(search, top, bar)):
            break
    # A word is listed only if no path that was left open could come above it.
    unsure = max([bars[0], *(node.mass / search.tail_mass for node in search.open)])
    return [candidate for candidate in _listed(search, top) if candidate.probability >= unsure]


def _listed(search: Search, top: int) -> list[Candidate]:
    return [
        Candidate(g.word or SPECIALS[END], search.adds(g), search.probability(g), g.typed)
        for g in sorted(search.masses, key=search.masses.__getitem__, reverse=True)[:top]
    ]


def _could_change_the_list(search: Search, top: int, least: float) -> Callable[[Node], bool]:
    """Whether a path could become one of the top words, above `least`, or add much to one."""
    hopes = defaultdict(float, search.masses)  # each word's mass, if its open paths all settle
    for node in search.open:
        if node.reading and node.reading.guess.word:
            hopes[node.reading.guess] += node.mass
    best = sorted(hopes, key=hopes.__getitem__, reverse=True)[:top]
    # Hopes shrink as they are tested, so look a little below the last place and save a pass.
    entry = max(least * search.tail_mass, 0.7 * hopes[best[-1]] if len(best) == top else 0.0)
    best = [guess for guess in best if hopes[guess] >= entry]
    beginnings = {(word[:end], typed) for word, typed in best for end in range(len(word) + 1)}
    beginnings.add(("", 0))
    matters = min(entry, max(MATTERS, least / 4) * search.tail_mass)

    def wanted(node: Node) -> bool:
        if node.mass >= entry:
            return True
        return (
            node.mass >= matters and node.reading is not None and node.reading.guess in beginnings
        )

    return wanted


def word_token_candidates(reader: Reader, text: str, top: int) -> list[Candidate]:
    """Where every token is a word there is nothing to search."""
    bundle, tokenizer = reader.bundle, reader.bundle.tokenizer
    text = open_part(text, bundle.card.cut)
    typed = text.split()[-1] if text[-1:].strip() else ""
    tokens = bundle.prompt_tokens(text)
    found: list[Candidate] = []
    finished = 1.0  # the chance that the typed word is all there
    if typed:
        (before,) = reader.after(tokens[:-1])
        start = f" {typed}".encode()
        fits = [t for t, piece in enumerate(tokenizer.pieces) if piece.startswith(start)]
        if total := float(before[fits].sum()):  # otherwise it is an unknown word, taken as given
            finished = float(before[tokens[-1]]) / total if tokens[-1] != UNKNOWN else 0.0
            for token in fits:
                if before[token] and (word := tokenizer.label(token)[1:]) != typed:
                    chance = float(before[token]) / total
                    found.append(Candidate(word, word[len(typed) :], chance, len(typed)))
    (after,) = reader.after(tokens)
    for token in likeliest(after * finished, top):
        adds = tokenizer.decode([token])
        word = adds[1:] or SPECIALS[token]
        found.append(Candidate(word, adds if typed else adds[1:], float(after[token]) * finished))
    return sorted(found, key=lambda candidate: -candidate.probability)[:top]


def raw_context(reader: Reader, text: str) -> tuple[str, Path]:
    """A trailing space is set aside, since tokens carry their space in front."""
    if reader.bundle.tokenizer.kind != "char":
        text = text.removesuffix(" ")
    return text, reader.bundle.prompt_tokens(text)


def next_tokens(reader: Reader, text: str, top: int = 10) -> Prediction:
    """The model's softmax as it is."""
    check_prompt(text)
    check_range("top", top, 1, MAX_VOCABULARY)
    tokenizer = reader.bundle.tokenizer
    context, tokens = raw_context(reader, text)
    (after,) = reader.after(tokens)
    candidates = []
    for token in likeliest(after, top):
        adds = tokenizer.pieces[token].decode(errors="ignore").removeprefix(text[len(context) :])
        candidates.append(Candidate(tokenizer.label(token), adds, float(after[token]), 0, token))
    return _prediction(reader, context, candidates)


def likeliest(probabilities: Floats, top: int) -> list[int]:
    """The top tokens in order, leaving out those with no chance at all."""
    best = np.argpartition(-probabilities, min(top, len(probabilities) - 1))[:top]
    best = best[np.lexsort((best, -probabilities[best]))]
    return best[probabilities[best] > 0].tolist()


def _prediction(reader: Reader, text: str, candidates: list[Candidate]) -> Prediction:
    bundle = reader.bundle
    _, tokens = raw_context(reader, text)
    seen = tokens[max(1, reader.model.window_start(len(tokens))) :]
    earlier_parts = text[: len(text) - len(open_part(text, bundle.card.cut))]
    total = len(tokens) - 1 + len(bundle.tokenizer.encode_typed(earlier_parts))
    spelled = "".join(bundle.tokenizer.labels(seen)) if UNKNOWN in seen else None
    return Prediction(tuple(candidates), spelled or bundle.tokenizer.decode(seen), len(seen), total)
