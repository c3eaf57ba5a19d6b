"""Challenges: the teacher sets one, and lmplay itself scores each student's entry."""

import math
from contextlib import suppress
from functools import partial

from lmcore import store
from lmcore.card import Card
from lmcore.errors import LmError
from lmcore.language import _
from lmcore.text.builtin import BUILTINS, PREFIX, builtin_at
from lmplay.classroom import messages
from lmplay.classroom.client.host import ClassHost
from lmplay.classroom.client.queries import BitsPerByte, awaited
from lmplay.classroom.messages import Attempt, Beat, LowestLoss
from lmplay.dialogs.basic import Choice, Pick
from lmplay.drawing.heading import heading_of
from lmplay.drawing.lines import cells
from lmplay.engine.answers import Answers

SHORTEST, LONGEST = 20, 300  # cells of a text that is entered
SECONDS = 5, 10, 20, 30, 60
OVERRUN = 1.0  # seconds, since a run finishes its last step
TEXTS = "python-docs", "python-source", "stories-en", "stories-zh"


def describe(rules: Beat | LowestLoss) -> str:
    if isinstance(rules, Beat):
        winner, loser = (heading_of(name).title for name in (rules.winner, rules.loser))
        return _("Find a text where the {winner} beats the {loser}.", winner=winner, loser=loser)
    text = builtin_at(rules.text)
    return _(
        "Train the lowest loss on “{text}” in {seconds} seconds.",
        text=_(text.title) if text else rules.text,
        seconds=rules.seconds,
    )


# The teacher


async def set_beat(host: ClassHost) -> None:
    """Between two of the shipped language models, which every student has."""
    push = host.page.app.push_screen
    names = [name for name in store.shipped_names() if not name.startswith("demo/")]
    names = [name for name in names if store.card_of(name).task == "next-token"]

    async def against(winner: str) -> None:
        def send(loser: str) -> None:
            host.server.send(messages.SetChallenge(Beat(winner, loser)))

        rivals = [name for name in names if name != winner and name[:3] == winner[:3]]
        await push(Pick(_("Which model should it beat?"), _choices(rivals), send))

    await push(Pick(_("Which model should win?"), _choices(names), against))


def _choices(names: list[str]) -> list[Choice]:
    return [Choice(name, [(name, "")]) for name in names]


async def set_lowest_loss(host: ClassHost) -> None:
    push = host.page.app.push_screen

    def send(text: str, seconds: int) -> None:
        host.server.send(messages.SetChallenge(LowestLoss(text, seconds)))

    async def timed(text: str) -> None:
        budgets = [Choice(seconds, [(f"{seconds} s", "")]) for seconds in SECONDS]
        await push(Pick(_("For how long may they train?"), budgets, partial(send, text)))

    texts = [Choice(PREFIX + name, [(_(BUILTINS[name].title), "")]) for name in TEXTS]
    await push(Pick(_("On which text?"), texts, timed))


# A student


async def enter(host: ClassHost) -> None:
    standings = host.board.standings
    with host.reporting():
        if not (standings and standings.is_open):
            raise LmError("No challenge is open")
        rules = standings.rules
        attempt = await _race(host, rules) if isinstance(rules, Beat) else best_model(rules)
        host.server.send(attempt)
        host.say(
            _("Entered with {score:.2f} bits a byte; 7 shows the board", score=attempt.score),
            "good",
        )


async def _race(host: ClassHost, rules: Beat) -> Attempt:
    """The whole text is scored, by the models without any edits."""
    text, answers = host.session.text + host.session.after, Answers(host.engine, lambda: None)
    if not SHORTEST <= cells(text.strip()) <= LONGEST:
        raise LmError("Type a text of {least} to {most} characters", least=SHORTEST, most=LONGEST)
    winner = await awaited(answers, rules.winner, (), BitsPerByte(text))
    loser = await awaited(answers, rules.loser, (), BitsPerByte(text))
    if winner is None or loser is None:
        raise LmError("The models are busy; try again")
    if not winner < loser < math.inf:
        figures = {"model": heading_of(rules.winner).title, "mine": winner, "theirs": loser}
        raise LmError(
            "Not yet: the {model} spends {mine:.2f} bits a byte, against {theirs:.2f}", **figures
        )
    return Attempt(loser - winner, text)


def best_model(rules: LowestLoss) -> Attempt:
    attempts = []
    for name in store.own_names():
        with suppress(LmError):  # a damaged model does not take part
            card = store.card_of(name)
            if keeps_to(rules, card) and (score := card.history.score) and score.bits_per_byte:
                attempts.append(Attempt(score.bits_per_byte, f"{name} ({card.family})"))
    if not attempts:
        raise LmError(
            "Train a new model on that text alone, for {seconds} seconds or less",
            seconds=rules.seconds,
        )
    return min(attempts, key=lambda attempt: attempt.score)


def keeps_to(rules: LowestLoss, card: Card) -> bool:
    """From nothing, in time, and scored fairly on the same held-out text as the others."""
    history, text = card.history, builtin_at(rules.text)
    same_text = history.sources == [rules.text] and text is not None and card.cut == text.cut
    has_help = history.recipe.get("base") or history.recipe.get("valid") or card.caveat()
    in_time = history.train_seconds <= rules.seconds + OVERRUN
    return same_text and in_time and not has_help and card.task == "next-token"
