"""The list of models: choose one, or rename, delete or read about one's own."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual import events

from lmcore import store
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.models.registry import family_of
from lmcore.store import card_of
from lmplay.dialogs.basic import Ask, Choice, Pick, Sheet, confirm
from lmplay.drawing.cards import describe
from lmplay.drawing.lines import Line, beside, left, right, wrap
from lmplay.drawing.plain import count

if TYPE_CHECKING:
    from lmplay.shell.main import Main


def model_line(name: str, shown: bool = False) -> Line:
    try:
        card = card_of(name)
    except LmError:
        if store.is_training(name):
            return [*left(name, 28), (_("training"), "good")]
        problem = _("cut off: resume it") if store.can_resume(name) else _("damaged")
        return [*left(name, 28), (problem, "bad")]
    score = None if card.caveat() else card.history.score  # it would only mislead
    bits = score.bits_per_byte if score else None
    figure = _("{bits:.2f} bits/byte", bits=bits) if bits else ""
    marks = {_("on show"): shown, _("stopped"): store.can_resume(name), "⚠": card.sees_the_answer}
    return [
        *left(name, 26),
        *left(" " + family_of(card.family).title, 13, card.family),
        *right(count(card.parameters) if card.parameters else "", 5, "dim"),
        *right(figure, 16, "dim"),
        ("  " + _(", ").join(mark for mark in marks if marks[mark]), "accent"),
    ]


class ModelPicker(Pick):
    hints = [
        ("↑↓", later("choose")),
        ("⏎", later("take")),
        ("→", later("card, rename, delete")),
        (later("type"), later("to narrow")),
    ]

    def __init__(self, main: Main, heading: str, names: list[str], then: Callable[[str], Any]):
        choices = [Choice(name, model_line(name, name in main.session.models)) for name in names]
        super().__init__(heading, choices, then)
        self.main = main

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        if key == "right" and (matching := self.matching()):
            await self.close(lambda name: manage(self.main, name), matching[self.row].value)
        else:
            await super().act(event, key)


async def manage(main: Main, name: str, more: dict[str, Callable[[], Any]] | None = None) -> None:
    """Offer all that can be done with one model."""
    app = main.app

    def rename(new_name: str) -> None:
        with main.reporting():
            store.rename(name, new_name.strip())
            main.models_changed({name: new_name.strip()})
            main.say(_("{name} is now {new_name}", name=name, new_name=new_name.strip()))

    def delete() -> None:
        with main.reporting():
            left = store.delete(name)
            main.models_changed({name: None})
            main.say(left or _("Deleted {name}", name=name))

    actions = (more or {}) | {
        _("Read its card"): lambda: app.push_screen(
            Sheet(name, lambda width: card_lines(name, width))
        )
    }
    if name in store.own_names():
        actions[_("Rename")] = lambda: app.push_screen(
            Ask(_("A new name for {name}", name=name), rename, name)
        )
        actions[_("Delete")] = lambda: app.push_screen(
            confirm(_("Delete {name}?", name=name), _("Delete it"), delete)
        )
    choices = [Choice(action, [(label, "")]) for label, action in actions.items()]
    await app.push_screen(Pick(name, choices, lambda action: action()))


def card_lines(name: str, width: int) -> list[Line]:
    try:
        facts = describe(card_of(name))
    except LmError as error:
        return wrap(str(error), width, "bad")
    return [
        line
        for label, value in facts
        for line in beside([([[(label, "dim")]], 11), (wrap(value, width - 13), width - 13)])
    ]
