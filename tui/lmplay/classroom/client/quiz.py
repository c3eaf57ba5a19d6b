"""The teacher's side of the guessing game: which word is asked for, and what the models say."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from lmcore.errors import LmError
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.inference.word_rank import word_probability
from lmcore.inference.words import is_one_word, unfinished_word, word_spans
from lmcore.language import _
from lmplay.classroom import messages
from lmplay.classroom.messages import Entry
from lmplay.dialogs.basic import Ask
from lmplay.engine.answers import Answers
from lmplay.pages.columns import FIRST_ROWS, LONGEST_WAIT, blank_column
lazy from lmplay.classroom.client.screen import ClassMain

MOST_MODELS = 6


def split_at_word(before: str, after: str) -> tuple[str, str, str]:
    """The text up to the next word, that word, and the rest. With none, a space is added."""
    whole = before + after
    for start, end in word_spans(whole):
        if end > len(before) and whole[start].isalnum() and end - start <= 40:
            return whole[:start], whole[start:end], whole[end:]
    wants_space = unfinished_word(whole) or whole.endswith(tuple(",.;:!?"))
    return whole + " " * bool(wants_space), "", ""


def _opinion(
    text: str, word: str, reader: Reader
) -> Iterator[tuple[list[tuple[str, float]], float]]:
    listed = [(c.word, c.probability) for c in next_words(reader, text, FIRST_ROWS).candidates]
    yield listed, dict(listed).get(word) or word_probability(reader, text, word)[0]


class Quiz:
    def __init__(self, main: ClassMain) -> None:
        self.main, self.answers = main, Answers(main.engine, lambda: None)
        # What follows the caret is taken off the screen, since the screen may be projected.
        self.text = self.word = self.rest = ""
        self.is_open = False  # the server says so too, but later than the next key may come

    def hidden(self) -> str:
        return self.word + self.rest if self.main.session.text == self.text else ""

    def start(self) -> None:
        session, self.is_open = self.main.session, True
        self.text, self.word, self.rest = split_at_word(
            session.text, session.after or self.hidden()
        )
        self.main.write(self.text, "")
        self.main.line.send(messages.StartRound(self.text))

    async def reveal(self) -> None:
        if self.word:
            await self.announce(self.word)
        else:
            await self.main.app.push_screen(Ask(_("What is the next word?"), self.announce))

    async def announce(self, word: str) -> None:
        word, session, entries = word.strip(), self.main.session, []
        if not is_one_word(word) or len(word) > 40:
            self.main.say(_("Give one word, or one Chinese character"), "bad")
            return
        for name in session.models[:MOST_MODELS]:
            work, model = partial(_opinion, self.text, word), blank_column(name, session.models)
            ask = partial(self.answers.need, name, session.edits_of(name), name, (self.text, word))
            with suppress(LmError):  # a damaged model sits the round out
                ask(work)
                await self.answers.settled(LONGEST_WAIT)
                if opinion := ask(work):
                    entries.append(Entry(model.title, model.family, *opinion))
        self.main.line.send(messages.Reveal(word, entries))
        self.text, self.word, self.is_open = self.text + word, "", False
        self.main.write(self.text, "")

    def end(self) -> None:
        self.main.write(self.main.session.text, self.main.session.after or self.hidden())
        self.text, self.word, self.rest, self.is_open = "", "", "", False
        self.main.line.send(messages.Do("end the game"))
