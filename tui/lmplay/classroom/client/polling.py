"""The teacher's side of a question: writing it, and revealing it beside the models' answers."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from lmcore.errors import LmError
from lmcore.language import _
from lmplay.classroom import messages
from lmplay.classroom.client import challenges
from lmplay.classroom.client.host import ClassHost
from lmplay.classroom.client.queries import Chances, GuessWord, awaited
from lmplay.classroom.client.quiz import MOST_MODELS
from lmplay.classroom.messages import Asking, Entry
from lmplay.dialogs.basic import Ask, Menu
from lmplay.drawing.heading import heading_of
from lmplay.engine.answers import Answers
from lmplay.lessons.measure import in_language
from lmplay.lessons.questions import MOST_CHOICES, AnswerKind, Question
from lmplay.pages.columns import FIRST_ROWS

LONGEST_QUESTION = 300  # characters


async def offer(host: ClassHost) -> None:
    actions: dict[str, Callable[[], Any]] = {
        _("A question with choices"): partial(_write, host, "choice"),
        _("A question for a number"): partial(_write, host, "number"),
        _("A question for a word"): partial(_write, host, "word"),
        _("A challenge: one model beats another"): partial(challenges.set_beat, host),
        _("A challenge: the lowest loss"): partial(challenges.set_lowest_loss, host),
    }
    await host.page.app.push_screen(Menu(_("Put to the class"), actions))


async def _write(host: ClassHost, kind: AnswerKind) -> None:
    push, text = host.page.app.push_screen, host.session.text[-1000:] * (kind != "number")

    async def worded(words: str) -> None:
        words = " ".join(words.split())
        if len(words) > LONGEST_QUESTION or not (words or text):
            heading = _("Write a question of up to {most} characters", most=LONGEST_QUESTION)
            await push(Ask(heading, worded, words, rows=2))
        elif kind == "choice":
            await push(Ask(_("The choices, with ; between them"), partial(listed, words), rows=2))
        else:
            put(words)

    async def listed(words: str, typed: str) -> None:
        choices = [choice.strip() for choice in re.split("[;；\n]", typed) if choice.strip()]
        if 2 <= len(choices) <= MOST_CHOICES and len(typed) <= 2 * LONGEST_QUESTION:
            put(words, *choices)
        else:
            heading = _("Give 2 to {most} short choices, with ; between them", most=MOST_CHOICES)
            await push(Ask(heading, partial(listed, words), typed, rows=2))

    def put(words: str, *choices: str) -> None:
        usual: Any = {"en": "What comes next?", "zh": "接下来是什么？"}
        host.ask_class(messages.Put(Question(words or usual, kind, choices, "" if words else text)))

    heading = (
        _("The question, or nothing to ask what follows your text") if text else _("The question")
    )
    await push(Ask(heading, worded, rows=2))


async def reveal(host: ClassHost, asking: Asking) -> None:
    question, session, entries = asking.question, host.session, []
    answers = Answers(host.engine, lambda: None)
    for name in session.models[:MOST_MODELS] if question.text else ():
        with suppress(LmError):  # a model that cannot answer is left out
            if guesses := await _guesses(
                partial(awaited, answers, name, session.edits_of(name)), question
            ):
                heading = heading_of(name, session.models)
                entries.append(Entry(heading.title, heading.family, guesses, 0.0))
    answers.forget()
    right = await host.guide.awaited_answer() if asking.source == session.ballot else ""
    host.server.send(messages.RevealAnswers(right, entries))


async def _guesses(ask: Callable[[Any], Any], question: Question) -> list[tuple[str, float]]:
    if words := tuple(map(in_language, question.choices)):
        return list(zip(words, await ask(Chances(question.text, words)) or [], strict=False))
    found = await ask(GuessWord(question.text, "", FIRST_ROWS))
    return list(found.listed) if found else []
