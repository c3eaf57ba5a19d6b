"""The teacher's side of the guessing game: which word is asked for, and what the models say."""

from contextlib import suppress

from lmcore.errors import LmError
from lmcore.inference.words import is_one_word, unfinished_word, word_spans
from lmcore.language import _
from lmplay.classroom import messages
from lmplay.classroom.client.host import ClassHost
from lmplay.classroom.client.queries import GuessWord, awaited
from lmplay.classroom.messages import Entry
from lmplay.drawing.heading import heading_of
from lmplay.engine.answers import Answers
from lmplay.pages.columns import FIRST_ROWS

MOST_MODELS = 6


def split_at_word(before: str, after: str) -> tuple[str, str, str]:
    """The text up to the next word, that word, and the rest. With none, a space is added."""
    whole = before + after
    for start, end in word_spans(whole):
        if end > len(before) and whole[start].isalnum() and end - start <= 40:
            return whole[:start], whole[start:end], whole[end:]
    wants_space = unfinished_word(whole) or whole.endswith(tuple(",.;:!?"))
    return whole + " " * bool(wants_space), "", ""


class Quiz:
    def __init__(self, host: ClassHost) -> None:
        self.host, self.answers = host, Answers(host.engine, lambda: None)
        # What follows the caret is taken off the screen, since the screen may be projected.
        self.text = self.word = self.rest = ""
        self.is_open = False  # the server says so too, but later than the next key may come

    def hidden(self) -> str:
        return self.word + self.rest if self.host.session.text == self.text else ""

    def start(self) -> None:
        session, self.is_open = self.host.session, True
        after = session.after or self.hidden()
        self.text, self.word, self.rest = split_at_word(session.text, after)
        self.host.write(self.text, "")
        self.host.server.send(messages.StartRound(self.text))

    async def reveal(self, word: str) -> None:
        word, session, entries = word.strip(), self.host.session, []
        if not is_one_word(word) or len(word) > 40:
            self.host.say(_("Give one word, or one Chinese character"), "bad")
            return
        query = GuessWord(self.text, word, FIRST_ROWS)
        for name in session.models[:MOST_MODELS]:
            with suppress(LmError):  # a damaged model sits the round out
                if guesses := await awaited(self.answers, name, session.edits_of(name), query):
                    heading = heading_of(name, session.models)
                    entries.append(Entry(heading.title, heading.family, *guesses))
        self.host.server.send(messages.Reveal(word, entries))
        self.text, self.word, self.is_open = self.text + word, "", False
        self.host.write(self.text, "")

    def end(self) -> None:
        self.host.write(self.host.session.text, self.host.session.after or self.hidden())
        self.text, self.word, self.rest, self.is_open = "", "", "", False
        self.host.server.send(messages.Do("end the game"))
