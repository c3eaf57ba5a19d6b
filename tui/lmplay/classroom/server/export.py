"""A class's findings and results as one zip file of tables."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress

from lmcore.card import CARD, read_card
from lmcore.errors import LmError
from lmplay.classroom.messages import Beat
from lmplay.classroom.server.roster import Person, Roster
from lmplay.drawing.plain import as_csv_text
from lmplay.lessons.measure import in_language
from lmplay.lessons.questions import Question, same_word
from lmplay.state import findings

type Rows = Iterator[list[object]]


def archive(roster: Roster) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, table in TABLES.items():
            # The byte-order mark tells a spreadsheet that the names are in UTF-8.
            text = as_csv_text(table(roster)).encode("utf-8-sig")
            zipped.writestr(f"{name}.csv", text)
        for person in roster.people:
            for index in range(len(person.notes)):
                if (file := roster.finding(person, index)).exists():
                    saved = file.read_bytes()
                    # So that none of the teacher's own models stands in for one of the same name.
                    with suppress(LmError):
                        saved = findings.encode(findings.read(file).lent_by(person.number))
                    zipped.writestr(_finding_name(person, index), saved)
    return data.getvalue()


def _finding_name(person: Person, index: int) -> str:
    return f"findings/{person.number}-{index + 1}{findings.ENDING}"


def people(roster: Roster) -> Rows:
    yield ["number", "name", "guesses", "right", "findings"]
    for person in roster.people:
        played = [r for r in roster.rounds if person.number in r.guesses]
        right = sum(same_word(r.guesses[person.number], r.word) for r in played)
        yield [person.number, person.name, len(played), right, len(person.notes)]


def guesses(roster: Roster) -> Rows:
    yield ["round", "text", "word", "number", "name", "guess"]
    for count, played in enumerate(roster.rounds, start=1):
        start = [count, played.text[-200:], played.word]
        for number, guess in played.guesses.items():
            yield [*start, number, roster.people[number].name, guess]
        for entry in played.entries[1:]:
            yield [*start, "", entry.title, entry.guesses[0][0] if entry.guesses else ""]


def answers(roster: Roster) -> Rows:
    def row(
        kind: str, source: str, question: Question, n: int, said: str, right: str
    ) -> list[object]:
        asked = f"{in_language(question.words)} {question.text[-200:]}".strip()
        is_right = ("no", "yes")[question.is_right(said, right)] if right else ""
        answer = roster.people[n].name, question.spelled(said), question.spelled(right), is_right
        return [kind, *_step_of(source), asked, n, *answer]

    yield ["kind", "lesson", "step", "question", "number", "name", "answer", "expected", "right"]
    for count, poll in enumerate(roster.answers.polls, start=1):
        for number, said in poll.said.items():
            yield row(f"question {count}", poll.source, poll.question, number, said, poll.right)
    for number, predictions in roster.answers.predictions.items():
        for one in predictions:
            yield row("prediction", one.source, one.question, number, one.said, one.right)
    for source, ballot in roster.answers.ballots.items():
        for number, yes in ballot.votes.items():
            yield row(
                "vote", source, Question(ballot.about, "word"), number, ("no", "yes")[yes], ""
            )


def _step_of(ballot: str) -> tuple[str, int | str]:
    lesson, _space, step = ballot.rpartition(" ")
    return lesson, int(step) + 1 if step.isdecimal() else ""


def challenges(roster: Roster) -> Rows:
    yield ["challenge", "rules", "place", "number", "name", "bits_per_byte", "entry"]
    for count, challenge in enumerate(roster.answers.challenges, start=1):
        if isinstance(rules := challenge.rules, Beat):
            asked = f"{rules.winner} beats {rules.loser}"
        else:
            asked = f"the lowest loss on {rules.text} in {rules.seconds} s"
        for place, (number, attempt) in enumerate(challenge.ranked(), start=1):
            name = roster.people[number].name
            yield [count, asked, place, number, name, attempt.score, attempt.what]


def models(roster: Roster) -> Rows:
    figures = ["parameters", "tokens", "seconds", "loss", "bits_per_byte"]
    yield ["number", "name", "model", "family", "text", *figures, "notes"]
    for person in roster.people:
        for file in sorted(roster.home(person).glob(f"models/*/{CARD}")):
            row: list[object] = [person.number, person.name, file.parent.name]
            with suppress(LmError):  # a damaged model keeps its row
                card = read_card(file.parent, file.parent.name)
                history, score = card.history, card.history.score
                texts = " + ".join(s.get("path", "") for s in history.recipe.get("sources", []))
                row += [card.family, texts, card.parameters, history.tokens, history.train_seconds]
                row += [score and score.loss, score and score.bits_per_byte]
                row += ["; ".join(history.notes)]
            yield row


def handed_in(roster: Roster) -> Rows:
    yield ["number", "name", "note", "file"]
    for person in roster.people:
        for index, note in enumerate(person.notes):
            yield [person.number, person.name, note, _finding_name(person, index)]


TABLES = {
    "people": people,
    "guesses": guesses,
    "answers": answers,
    "challenges": challenges,
    "models": models,
    "findings": handed_in,
}
