"""One chosen word's probability, and its rank among a model's candidates however far down."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from lmcore.inference.candidates import Candidate, Prediction, as_token, as_word
from lmcore.inference.healing import TOLERANCE, HealedPrompt
from lmcore.inference.reader import AT_ONCE, Reader
from lmcore.inference.search import ConstrainedSearch, Hypothesis, Search
from lmcore.inference.words import NextWord, unfinished_word
from lmcore.models.protocol import TokenIds
from lmcore.text.normal import nfc
from lmcore.text.tokenizer import END, SPECIALS, UNKNOWN

RANK_FLOOR = 1e-6  # rivals less likely than this are not counted one by one
MAX_SPELLINGS = 2000  # paths followed to one word
MAX_RIVALS = 5000  # paths followed to count them
PASSES = 10  # in a step of the count, since each step sorts thousands of hypotheses


@dataclass(frozen=True)
class WordRank:
    probability: float
    rank: int | None = None  # None before it is counted, and for a word with no chance
    at_least: bool = False  # the count is not finished, so the true rank is this or lower down


def word_probability(
    reader: Reader, text: str, word: str, typed: int | None = None
) -> tuple[float, NextWord]:
    """As the next word, or as a completion: whichever is likelier, unless `typed` says."""
    if reader.bundle.tokenizer.kind == "word":
        rank, chosen = _rank_as_token(HealedPrompt(reader, text), word, typed)
        return rank.probability, chosen
    word = "" if word == SPECIALS[END] else nfc(word)
    search = ConstrainedSearch(reader, text, word)
    readings = [NextWord(word, n) for n in ([0, len(search.typed)] if typed is None else [typed])]

    def best() -> NextWord:
        return max(readings, key=search.probability)

    def on_the_way(least: float, node: Hypothesis) -> bool:
        # After a typed word, an apostrophe reads as a mark until a letter follows it.
        so_far = node.parse.word.text if node.parse else ""
        return node.mass >= least and word.startswith((so_far, search.typed + so_far))

    while search.expanded < MAX_SPELLINGS:
        # Once the likeliest spelling is finished, most of the others can be dropped.
        leading = max((node.mass for node in search.beam if on_the_way(0, node)), default=0.0)
        least = TOLERANCE * max(search.masses.get(best(), 0.0), leading)
        if not search.step(partial(on_the_way, least)):
            break
    return search.probability(best()), best()


def word_rank(reader: Reader, text: str, word: str) -> Iterator[WordRank]:
    """The probability at once, then with the rivals counted so far; the last has the rank."""
    if reader.bundle.tokenizer.kind == "word":
        yield _rank_as_token(HealedPrompt(reader, text), word, None)[0]
        return
    probability, chosen = word_probability(reader, text, word)
    yield WordRank(probability)
    if not probability:
        return
    search = Search(reader, text, max(probability / 4, RANK_FLOOR))
    own = probability * search.prompt.mass

    def rank() -> int:
        return 1 + sum(mass > own for rival, mass in search.masses.items() if rival != chosen)

    while search.expanded < MAX_RIVALS and search.step(lambda n: n.mass > own / 2, PASSES):
        if search.expanded > AT_ONCE * PASSES:  # it is taking a while
            yield WordRank(probability, rank(), at_least=True)
    unsure = probability < RANK_FLOOR or any(node.mass > own for node in search.beam)
    yield WordRank(probability, rank(), unsure)


def _indexes(prompt: HealedPrompt, token: int) -> range:
    """Where a token is in the flattened chances: once for each overlap with what is typed."""
    return range(token, prompt.chances.size, len(prompt.tokenizer))


def _rank_at(prompt: HealedPrompt, index: int) -> WordRank:
    chances = prompt.chances.ravel()
    if not (chance := float(chances[index])):
        return WordRank(0.0)
    return WordRank(chance, 1 + int((chances > chance).sum() + (chances[:index] == chance).sum()))


def _rank_as_token(prompt: HealedPrompt, word: str, typed: int | None) -> tuple[WordRank, NextWord]:
    """For a tokenizer whose tokens are words."""
    word, tokenizer = nfc(word), prompt.tokenizer
    tokens = [SPECIALS.index(word)] if word in SPECIALS else tokenizer.encode(word)
    found = {n: as_word(tokenizer, prompt.step(n)) for t in tokens for n in _indexes(prompt, t)}
    fits = [n for n, c in found.items() if c.word == word and typed in (None, c.typed)]
    if not fits:
        return WordRank(0.0), NextWord(word, typed or 0)
    best = max(fits, key=lambda n: found[n].probability)
    return _rank_at(prompt, best), NextWord(word, found[best].typed)


def token_rank(reader: Reader, text: str, word: str) -> tuple[str, WordRank]:
    """Among raw tokens: the first token of the word, with or without a space, and its place."""
    prompt, word = HealedPrompt(reader, text), nfc(word)
    tokenizer, chances = prompt.tokenizer, prompt.chances.ravel()
    ways = [tokenizer.encode(word) or [UNKNOWN]]
    if tokenizer.kind == "bpe":
        ways += [] if word[:1].isspace() else [tokenizer.encode(" " + word)]
        # A token may begin with what is typed already, as 为什么 does for 么 after 为什.
        joined = (prompt.tail[at:] + word.encode() for at in range(len(prompt.tail)))
        ways += [[token] for piece in joined for token in prompt.spelling.equal_to(piece)]
    firsts = [(-len(way), chances[n], n) for way in ways for n in _indexes(prompt, way[0])]
    *_order, best = max(firsts)
    token = prompt.step(best).token
    return tokenizer.label(token), WordRank(0.0) if token == UNKNOWN else _rank_at(prompt, best)


def rescored(
    reader: Reader, text: str, candidates: Sequence[Candidate], own: Prediction
) -> list[float]:
    """This reader's probabilities for another's candidates. Where `own` lists one, it is that."""
    key = attrgetter("word", "typed", "token")
    known = {key(c): c.probability for c in own.candidates}
    if missing := [c for c in candidates if key(c) not in known]:
        prompt = HealedPrompt(reader, text)
        if missing[0].token is not None:
            found = [_token_chance(prompt, c) for c in missing]
        elif prompt.tokenizer.kind == "word":
            found = [_rank_as_token(prompt, c.word, c.typed)[0].probability for c in missing]
        else:
            found = _by_canonical_paths(prompt, missing)
        known |= zip(map(key, missing), found, strict=True)
    return [known[key(c)] for c in candidates]


def _token_chance(prompt: HealedPrompt, wanted: Candidate) -> float:
    steps = map(prompt.step, _indexes(prompt, wanted.token or UNKNOWN))
    return sum(s.probability for s in steps if as_token(prompt.tokenizer, s).typed == wanted.typed)


def _by_canonical_paths(prompt: HealedPrompt, candidates: Sequence[Candidate]) -> list[float]:
    """Many words in one pass, by following only the way that the tokenizer would spell each."""
    reader, text, context, spelling = prompt.reader, prompt.text, prompt.context, prompt.spelling
    tokens_of = reader.bundle.prompt_tokens
    wholes = [tokens_of(text + c.adds) + (END,) * (not c.adds) for c in candidates]
    paths = [whole[len(context) :] if whole[: len(context)] == context else () for whole in wholes]
    steps = list({path[:n] for path in paths for n in range(len(path) + 1)})
    after = dict(zip(steps, reader.after(context, steps), strict=True))

    def probability(candidate: Candidate, path: TokenIds) -> float:
        if not path:  # it would change tokens before the tail
            return word_probability(reader, text, candidate.word, candidate.typed)[0]
        if UNKNOWN in path:  # it cannot be spelled
            return 0.0
        chances = [float(after[path[:n]][token]) for n, token in enumerate(path)]
        if unfinished_word(candidate.adds):
            chances.append(float(after[path] @ spelling.boundary))
        elif candidate.adds:  # a mark may be the beginning of a longer token
            tokens = spelling.beginning_with(spelling.pieces[path[-1]])
            chances[-1] = float(after[path[:-1]][tokens].sum())
        return math.prod(chances) / prompt.mass

    return list(map(probability, candidates, paths, strict=True))
