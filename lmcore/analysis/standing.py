"""Where one chosen word stands among a model's candidates, however far down."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lmcore.analysis.candidates import Candidate, Prediction, raw_context, word_token_candidates
from lmcore.analysis.reader import Reader
from lmcore.analysis.search import AT_ONCE, TAIL_TOLERANCE, AimedSearch, Node, Search
from lmcore.analysis.words import Guess, unfinished_word
from lmcore.text.tokenizer import END, SPECIALS, UNKNOWN

RANK_FLOOR = 1e-6  # rivals less likely than this are not counted one by one
MAX_AIMED = 2000  # paths followed to one word
MAX_RIVALS = 5000  # paths followed to count them
PASSES = 10  # in a step of the count, since each step sorts thousands of open paths


@dataclass(frozen=True)
class Standing:
    probability: float
    rank: int | None = None  # None before it is counted, and for a word with no chance
    at_least: bool = False  # the count is not finished, so the true rank is this or lower down


def word_probability(
    reader: Reader, text: str, word: str, typed: int | None = None
) -> tuple[float, Guess]:
    """As the next word, or as a completion: whichever is likelier, unless `typed` says."""
    if reader.bundle.tokenizer.kind == "word":
        return _word_token_standing(reader, text, word).probability, Guess(word, 0)
    word = "" if word == SPECIALS[END] else word
    search = AimedSearch(reader, text, word)
    guesses = [Guess(word, n) for n in ([0, len(search.typed)] if typed is None else [typed])]

    def best() -> Guess:
        return max(guesses, key=search.probability)

    def on_the_way(node: Node) -> bool:
        # After a typed word, an apostrophe reads as a mark until a letter follows it.
        so_far = node.reading.guess.word if node.reading else ""
        return node.mass >= least and word.startswith((so_far, search.typed + so_far))

    while search.followed < MAX_AIMED:
        # Once the likeliest spelling has settled, most of the others can be dropped.
        least = 0.0
        hope = max((node.mass for node in filter(on_the_way, search.open)), default=0.0)
        least = TAIL_TOLERANCE * max(search.masses.get(best(), 0.0), hope)
        if not search.step(on_the_way):
            break
    return search.probability(best()), best()


def word_standing(reader: Reader, text: str, word: str) -> Iterator[Standing]:
    """The probability at once, then with the rivals counted so far; the last has the rank."""
    if reader.bundle.tokenizer.kind == "word":
        yield _word_token_standing(reader, text, word)
        return
    probability, guess = word_probability(reader, text, word)
    yield Standing(probability)
    if not probability:
        return
    search = Search(reader, text, max(probability / 4, RANK_FLOOR))
    own = probability * search.tail_mass

    def rank() -> int:
        return 1 + sum(mass > own for rival, mass in search.masses.items() if rival != guess)

    while search.followed < MAX_RIVALS and search.step(lambda n: n.mass > own / 2, PASSES):
        if search.followed > AT_ONCE * PASSES:  # it is taking a while
            yield Standing(probability, rank(), at_least=True)
    unsure = probability < RANK_FLOOR or any(node.mass > own for node in search.open)
    yield Standing(probability, rank(), unsure)


def _word_token_standing(reader: Reader, text: str, word: str) -> Standing:
    candidates = word_token_candidates(reader, text, top=len(reader.bundle.tokenizer))
    for rank, candidate in enumerate(candidates, start=1):
        if candidate.word == word:
            return Standing(candidate.probability, rank)
    return Standing(0.0)


def token_standing(reader: Reader, text: str, word: str) -> tuple[str, Standing]:
    """Among raw tokens: the first token of the word, with or without a space, and its place."""
    tokenizer = reader.bundle.tokenizer
    (after,) = reader.after(raw_context(reader, text)[1])
    spaced = [" " + word] if tokenizer.kind == "bpe" and not word[0].isspace() else []
    firsts = [tokenizer.encode(spelling) for spelling in [word, *spaced]]
    token = max(firsts, key=lambda tokens: (-len(tokens), after[tokens[0]]))[0]
    chance = float(after[token]) if token != UNKNOWN else 0.0
    rank = int((after > chance).sum()) + 1 if chance else None
    return tokenizer.label(token), Standing(chance, rank)


def rescored(
    reader: Reader, text: str, candidates: Sequence[Candidate], own: Prediction
) -> list[float]:
    """This reader's probabilities for another's candidates. Where `own` lists one, it is that."""
    known = {(c.word, c.typed, c.token): c.probability for c in own.candidates}
    missing = [c for c in candidates if (c.word, c.typed, c.token) not in known]
    if any(c.token is not None for c in missing):
        (after,) = reader.after(raw_context(reader, text)[1])
        found = [float(after[c.token]) for c in missing]
    elif reader.bundle.tokenizer.kind == "word":
        found = [word_probability(reader, text, c.word)[0] for c in missing]
    else:
        found = _usually_spelled(reader, text, missing) if missing else []
    known |= {(c.word, c.typed, c.token): p for c, p in zip(missing, found, strict=True)}
    return [known[c.word, c.typed, c.token] for c in candidates]


def _usually_spelled(reader: Reader, text: str, candidates: Sequence[Candidate]) -> list[float]:
    """Many words in one pass, by following only the way that the tokenizer would spell each."""
    search = Search(reader, text, floor=1.0)
    trunk, spelling, tokens_of = search.trunk, search.spelling, reader.bundle.prompt_tokens
    wholes = [tokens_of(text + c.adds) + (END,) * (not c.adds) for c in candidates]
    paths = [whole[len(trunk) :] if whole[: len(trunk)] == trunk else () for whole in wholes]
    steps = list({path[:n] for path in paths for n in range(len(path) + 1)})
    after = dict(zip(steps, reader.after(trunk, steps), strict=True))
    found = []
    for candidate, path in zip(candidates, paths, strict=True):
        if not path:  # it would change tokens before the tail
            found.append(word_probability(reader, text, candidate.word, candidate.typed)[0])
            continue
        if UNKNOWN in path:  # it cannot be spelled
            found.append(0.0)
            continue
        chances = [float(after[path[:n]][token]) for n, token in enumerate(path)]
        if unfinished_word(candidate.adds):
            chances.append(float(after[path] @ spelling.boundary))
        elif candidate.adds:  # a mark may be the beginning of a longer token
            chances[-1] = float(
                after[path[:-1]][spelling.beginning_with(spelling.pieces[path[-1]])].sum()
            )
        found.append(math.prod(chances) / search.tail_mass)
    return found
