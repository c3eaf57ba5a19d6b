"""The guessing game, in which the class is one more language model."""

from collections import Counter

from msgspec import Struct

from lmplay.classroom.messages import Entry, Turn
from lmplay.lessons.questions import folded, same_word

CLASS = "class"  # in place of a family


class Round(Struct, frozen=True):
    text: str
    word: str  # empty if it was never revealed
    guesses: dict[int, str]  # by person
    entries: list[Entry]


def class_entry(guesses: list[str], word: str) -> Entry:
    """Each word's share of the guesses."""
    votes = Counter(map(folded, guesses))
    spelled = {folded(guess): guess for guess in [*reversed(guesses), word]}
    shares = [(spelled[key], count / len(guesses)) for key, count in votes.most_common(10)]
    return Entry("", CLASS, shares, votes[folded(word)] / max(1, len(guesses)))


def _leads(entry: Entry, word: str) -> bool:
    """Alone, since who was quicker must not settle a tie."""
    leaders = [guess for guess, share in entry.guesses if share == entry.guesses[0][1]]
    return len(leaders) == 1 and same_word(leaders[0], word)


class Game:
    def __init__(self) -> None:
        self.text: str | None = None  # of the round that is open
        self.guesses: dict[int, str] = {}
        self.played: list[Round] = []
        self.entry_hits: Counter[str] = Counter()  # by title
        self.hits: Counter[int] = Counter()  # by person

    def start(self, text: str) -> None:
        self.text, self.guesses = text, {}

    def guess(self, person: int, word: str) -> None:
        if self.text is not None:
            self.guesses[person] = word

    def reveal(self, word: str, models: list[Entry]) -> Round | None:
        """A point goes to each person, and each column, whose first guess was the word."""
        if self.text is None:
            return None
        entries = [class_entry(list(self.guesses.values()), word), *models]
        self.entry_hits.update({entry.title for entry in entries if _leads(entry, word)})
        self.hits.update(person for person, said in self.guesses.items() if same_word(said, word))
        self.played.append(Round(self.text, word, self.guesses, entries))
        self.text = None
        return self.played[-1]

    def drop(self) -> list[Round]:
        """End the open round unrevealed. Gives it, if anyone has guessed."""
        text, self.text = self.text, None
        return [Round(text, "", self.guesses, [])] if text is not None and self.guesses else []

    def turn(self, person: int) -> Turn | None:
        if self.text is not None:
            mine = self.guesses.get(person, "")
            return Turn(len(self.played) + 1, self.text[-1000:], len(self.guesses), mine)
        if not self.played:
            return None
        last = self.played[-1]
        number, mine = len(self.played), last.guesses.get(person, "")
        hits = [self.entry_hits[entry.title] for entry in last.entries]
        outcome = last.word, last.entries, hits, self.hits[person]
        return Turn(number, last.text[-1000:], len(last.guesses), mine, *outcome)
