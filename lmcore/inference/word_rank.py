"""Where one chosen word stands among a model's candidates, however far down."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lmcore.inference.candidates import Candidate, Prediction, as_token, as_word
from lmcore.inference.healing import TOLERANCE, HealedPrompt
from lmcore.inference.reader import AT_ONCE, Reader
from lmcore.inference.search import AimedSearch, Node, Search
from lmcore.inference.words import Guess, unfinished_word
from lmcore.text.normal import nfc
from lmcore.text.tokenizer import END, SPECIALS, UNKNOWN

RANK_FLOOR = 1e-6  # rivals less likely than this are not counted one by one
MAX_AIMED = 2000  # paths followed to one word
MAX_RIVALS = 5000  # paths followed to count them
PASSES = 10  # in a step of the count, since each step sorts thousands of open paths


@dataclass(frozen=True)
class WordRank:
    probability: float
    rank: int | None = None  # None before it is counted, and for a word with no chance
    at_least: bool = False  # the count is not finished, so the true rank is this or lower down


def word_probability(
    reader: Reader, text: str, word: str, typed: int | None = None
) -> tuple[float, Guess]:
    """As the next word, or as a completion: whichever is likelier, unless `typed` says."""
    if reader.bundle.tokenizer.kind == "word":
        standing, guess = _word_token_rank(HealedPrompt(reader, text), word, typed)
        return standing.probability, guess
    word = "" if word == SPECIALS[END] else nfc(word)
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
        least = TOLERANCE * max(search.masses.get(best(), 0.0), hope)
        if not search.step(on_the_way):
            break
    return search.probability(best()), best()


def word_rank(reader: Reader, text: str, word: str) -> Iterator[WordRank]:
    """The probability at once, then with the rivals counted so far; the last has the rank."""
    if reader.bundle.tokenizer.kind == "word":
        yield _word_token_rank(HealedPrompt(reader, text), word)[0]
        return
    probability, guess = word_probability(reader, text, word)
    yield WordRank(probability)
    if not probability:
        return
    search = Search(reader, text, max(probability / 4, RANK_FLOOR))
    own = probability * search.prompt.mass

    def rank() -> int:
        return 1 + sum(mass > own for rival, mass in search.masses.items() if rival != guess)

    while search.followed < MAX_RIVALS and search.step(lambda n: n.mass > own / 2, PASSES):
        if search.followed > AT_ONCE * PASSES:  # it is taking a while
            yield WordRank(probability, rank(), at_least=True)
    unsure = probability < RANK_FLOOR or any(node.mass > own for node in search.open)
    yield WordRank(probability, rank(), unsure)


def _indexes(prompt: HealedPrompt, token: int) -> range:
    """Where a token is in the flattened chances: once for each overlap with what is typed."""
    return range(token, prompt.chances.size, len(prompt.tokenizer))


def _rank_at(prompt: HealedPrompt, index: int) -> WordRank:
    chances = prompt.chances.ravel()
    if not (chance := float(chances[index])):
        return WordRank(0.0)
    return WordRank(chance, 1 + int((chances > chance).sum() + (chances[:index] == chance).sum()))


def _word_token_rank(
    prompt: HealedPrompt, word: str, typed: int | None = None
) -> tuple[WordRank, Guess]:
    word, tokenizer = nfc(word), prompt.tokenizer
    tokens = [SPECIALS.index(word)] if word in SPECIALS else tokenizer.encode(word)
    found = {n: as_word(tokenizer, prompt.step(n)) for t in tokens for n in _indexes(prompt, t)}
    fits = [n for n, c in found.items() if c.word == word and typed in (None, c.typed)]
    if not fits:
        return WordRank(0.0), Guess(word, typed or 0)
    best = max(fits, key=lambda n: found[n].probability)
    return _rank_at(prompt, best), Guess(word, found[best].typed)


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
    known = {(c.word, c.typed, c.token): c.probability for c in own.candidates}
    missing = [c for c in candidates if (c.word, c.typed, c.token) not in known]
    if not missing:
        found = []
    elif missing[0].token is not None:
        prompt = HealedPrompt(reader, text)
        found = [_token_chance(prompt, c) for c in missing]
    elif reader.bundle.tokenizer.kind == "word":
        prompt = HealedPrompt(reader, text)
        found = [_word_token_rank(prompt, c.word, c.typed)[0].probability for c in missing]
    else:
        found = _usually_spelled(HealedPrompt(reader, text), missing)
    known |= {(c.word, c.typed, c.token): p for c, p in zip(missing, found, strict=True)}
    return [known[c.word, c.typed, c.token] for c in candidates]


def _token_chance(prompt: HealedPrompt, wanted: Candidate) -> float:
    steps = map(prompt.step, _indexes(prompt, wanted.token or UNKNOWN))
    return sum(s.probability for s in steps if as_token(prompt.tokenizer, s).typed == wanted.typed)


def _usually_spelled(prompt: HealedPrompt, candidates: Sequence[Candidate]) -> list[float]:
    """Many words in one pass, by following only the way that the tokenizer would spell each."""
    reader, text, trunk, spelling = prompt.reader, prompt.text, prompt.trunk, prompt.spelling
    tokens_of = reader.bundle.prompt_tokens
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
        found.append(math.prod(chances) / prompt.mass)
    return found
