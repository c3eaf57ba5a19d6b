"""The likeliest next words, or next tokens, of a text."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, compress, count, repeat

import numpy as np

from lmcore.checking import check_range
from lmcore.inference.healing import HealedPrompt, Step, checked_prompt
from lmcore.inference.reader import Reader
from lmcore.inference.search import MAX_PATH_TOKENS, Hypothesis, Search
from lmcore.limits import MAX_VOCABULARY
from lmcore.models.protocol import Floats, TokenIds
from lmcore.models.registry import Task
from lmcore.text.parts import open_part
from lmcore.text.tokenizer import END, SPECIALS, UNKNOWN, Vocabulary, inside_a_character

FLOOR = 2e-3  # divided by the number of candidates: less likely paths are dropped
# For a quick list: what a path must hold to be followed, pass by pass.
THRESHOLDS = (0.002, 0.002, 0.01, 0.03, 0.1)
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
    task: Task = "next-token"  # for word vectors, a candidate's `probability` is a cosine

    @property
    def other(self) -> float:
        """The probability of everything that is not listed."""
        return max(0.0, 1 - sum(candidate.probability for candidate in self.candidates))


def next_words(reader: Reader, text: str, top: int = 10, quick: bool = False) -> Prediction:
    """Whole words, marks and the end of the text. They exclude each other, so sum to at most 1.

    A `quick` list is the top of the same list: it stops short of words that are both unlikely and
    many tokens long, which take the most passes to find.
    """
    text = checked_prompt(text)
    check_range("top", top, 1, MAX_VOCABULARY)
    reader.forget_if_changed()
    if (candidates := reader.lists.get((text, top, quick))) is None:
        if (tokenizer := reader.bundle.tokenizer).kind == "word":  # there is nothing to search
            candidates = [as_word(tokenizer, step) for step in _top_steps(reader, text, top)]
        else:
            candidates = (quick and _quick_list(reader, text, top)) or _full_list(reader, text, top)
        reader.lists[text, top, quick] = candidates
    return _prediction(reader, text, candidates)


def _full_list(reader: Reader, text: str, top: int) -> list[Candidate]:
    """Where a few words take nearly everything, search again and again with a lower floor."""
    floor, budget = FLOOR / max(top, 10), PATHS_PER_CANDIDATE * max(top, 10)
    while True:
        search = Search(reader, text, floor)
        while search.expanded < budget and search.step(_could_change_the_list(search, top, 0.0)):
            pass
        clear = sum(search.probability(word) > 2 * floor for word in search.masses)
        if clear >= top or floor < LOWEST_FLOOR or search.expanded >= budget:
            return _listed(search, top)
        floor /= 8


def _quick_list(reader: Reader, text: str, top: int) -> list[Candidate]:
    # With one token a character every word takes many passes, so the threshold stays low.
    thresholds = THRESHOLDS[: 1 if reader.bundle.tokenizer.kind == "char" else None]
    search = Search(reader, text, FLOOR / max(top, 10), letters_floor=MATTERS)
    for least in chain(thresholds, repeat(thresholds[-1], MAX_PATH_TOKENS)):
        if not search.step(_could_change_the_list(search, top, least)):
            break
    # A word is listed only if no hypothesis left in the beam could come above it.
    unsure = max([thresholds[0], *(node.mass / search.prompt.mass for node in search.beam)])
    return [candidate for candidate in _listed(search, top) if candidate.probability >= unsure]


def _listed(search: Search, top: int) -> list[Candidate]:
    return [
        Candidate(w.text or SPECIALS[END], search.adds(w), search.probability(w), w.typed)
        for w in sorted(search.masses, key=search.masses.__getitem__, reverse=True)[:top]
    ]


def _could_change_the_list(search: Search, top: int, least: float) -> Callable[[Hypothesis], bool]:
    """Whether a path could become one of the top words, above `least`, or add much to one."""
    estimates = defaultdict(float, search.masses)  # were each hypothesis to end as it stands
    for node in search.beam:
        if node.parse and node.parse.word.text:
            estimates[node.parse.word] += node.mass
    best = sorted(estimates, key=estimates.__getitem__, reverse=True)[:top]
    # Estimates mostly shrink, so look a little below the last place and save a pass.
    last_place = estimates[best[-1]] if len(best) == top else 0.0
    entry = max(least * search.prompt.mass, 0.7 * last_place)
    best = [word for word in best if estimates[word] >= entry]
    beginnings = {(text[:end], typed) for text, typed in best for end in range(len(text) + 1)}
    beginnings.add(("", 0))
    matters = min(entry, max(MATTERS, least / 4) * search.prompt.mass)

    def wanted(node: Hypothesis) -> bool:
        if node.mass < matters:
            return False
        return node.mass >= entry or (node.parse is not None and node.parse.word in beginnings)

    return wanted


def next_tokens(reader: Reader, text: str, top: int = 10) -> Prediction:
    """The model's softmax, over the tokens that agree with what is typed and add to it."""
    text = checked_prompt(text)
    check_range("top", top, 1, MAX_VOCABULARY)
    tokenizer, steps = reader.bundle.tokenizer, _top_steps(reader, text, top)
    return _prediction(reader, text, [as_token(tokenizer, step) for step in steps])


def _top_steps(reader: Reader, text: str, top: int) -> list[Step]:
    prompt = HealedPrompt(reader, text)
    return [prompt.step(n) for n in likeliest(prompt.chances.ravel(), top)]


def as_token(tokenizer: Vocabulary, step: Step) -> Candidate:
    label, adds = tokenizer.label(step.token), step.adds.decode(errors="ignore")
    typed = len(label) - len(adds) if adds and label.endswith(adds) else 0
    return Candidate(label, adds, step.probability, typed, step.token)


def as_word(tokenizer: Vocabulary, step: Step) -> Candidate:
    """For a tokenizer whose every token is a space and a word."""
    token = as_token(tokenizer, step)
    word = token.word.removeprefix(" ")
    return Candidate(word, token.adds, token.probability, max(0, token.typed - 1))


def likeliest(probabilities: Floats, top: int) -> list[int]:
    """The top tokens in order, the first of equals first, without those that have no chance."""
    best = np.flatnonzero(probabilities > 0)
    if len(best) > top:
        chances = probabilities[best]
        best = best[chances >= np.partition(chances, -top)[-top]]
    return best[np.argsort(-probabilities[best], kind="stable")[:top]].tolist()


def _prediction(reader: Reader, text: str, candidates: list[Candidate]) -> Prediction:
    bundle, tokenizer = reader.bundle, reader.bundle.tokenizer
    # A trailing space is not counted where it is the front of a token that is still to come.
    tokens = bundle.prompt_tokens(text if tokenizer.kind == "char" else text.removesuffix(" "))
    first = max(1, reader.model.window_start(len(tokens)))
    earlier_parts = text.removesuffix(open_part(text, bundle.card.cut))
    total = len(tokens) - 1 + len(tokenizer.encode_typed(earlier_parts))
    seen = _seen(tokenizer, tokens, first)
    return Prediction(tuple(candidates), seen, len(tokens) - first, total)


def _seen(tokenizer: Vocabulary, tokens: TokenIds, first: int) -> str:
    """The text from one token on. What is left of a character that is cut reads `🙂³🙂⁴`."""
    seen = tokens[first:]
    starts = (not inside_a_character(tokenizer.pieces[token]) for token in seen)
    cut = len(seen) if UNKNOWN in seen else next(compress(count(), starts), len(seen))
    earlier = tokens[max(0, first - 3) : first]
    labels = tokenizer.labels(earlier + seen[: cut + 3])[len(earlier) :] if cut else []
    return "".join(labels[:cut]) + tokenizer.decode(seen[cut:])
