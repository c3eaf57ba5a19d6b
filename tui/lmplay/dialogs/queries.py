"""What the dialogs ask the models."""

from lmcore.evaluation.scoreboard import Entry, measure
from lmcore.inference.reader import Reader
from lmplay.engine.query import Query


class ScoreboardEntry(Query[Entry], frozen=True):
    """A model's size, speed and bits per byte."""

    def answer(self, reader: Reader) -> Entry:
        return measure(reader)
