"""The list of models: choose one, or rename, delete or read about one's own."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from textual import events

from lmcore import managing, store
from lmcore.card import CARD
from lmcore.errors import LmError
from lmcore.guests import PREFIX, hub, is_guest
from lmcore.guests.catalogue import CATALOGUE
from lmcore.language import _, later
from lmcore.models.registry import family_of
from lmcore.paths import user_path
from lmplay.dialogs.basic import Ask, Choice, Menu, Pick, Say, Sheet, confirm, reporting
from lmplay.drawing.cards import describe
from lmplay.drawing.lines import Line, beside, left, right, wrap
from lmplay.drawing.plain import count
lazy from lmplay.dialogs.texts import paths_meant

type OnRename = Callable[[Mapping[str, str | None]], None]  # gets the new name; None if deleted


def guest_line(name: str, shown: bool) -> Line:
    line = left(name.removeprefix(PREFIX).rstrip("/").rpartition("/")[2], 22, "rose")
    if listed := CATALOGUE.get(name):
        line += left(" " + _(listed.about), 18) + left(listed.licence, 11, "dim")
        line += right(f"{listed.megabytes:,} MB", 9, "dim")
    state = _("on show") if shown else _("on disk") if hub.on_disk(name) else _("download")
    return [*line, ("  " + state, "accent")]


def model_line(name: str, shown: bool = False) -> Line:
    if is_guest(name):
        return guest_line(name, shown)
    try:
        card = store.card_of(name)
    except LmError:
        if managing.is_training(name):
            return [*left(name, 28), (_("training"), "good")]
        problem = _("cut off: resume it") if store.can_resume(name) else _("damaged")
        return [*left(name, 28), (problem, "bad")]
    score = None if card.caveat() else card.history.score  # it would only mislead
    bits = score.bits_per_byte if score else None
    figure = _("{bits:.2f} bits/byte", bits=bits) if bits else ""
    marks = {_("on show"): shown, _("stopped"): store.can_resume(name), "⚠": card.sees_the_answer}
    return [
        *left(name, 26),
        *left(" " + _(family_of(card.family).title), 13, card.family),
        *right(count(card.parameters) if card.parameters else "", 5, "dim"),
        *right(figure, 16, "dim"),
        ("  " + _(", ").join(mark for mark in marks if marks[mark]), "accent"),
    ]


def name_meant(typed: str) -> str:
    """A folder may hold one of our own models. Anything else is a guest."""
    typed = typed.removeprefix(PREFIX).removeprefix("https://huggingface.co/")
    for path in paths_meant(typed):
        with suppress(OSError, ValueError):
            if (folder := user_path(path).absolute()).is_dir():
                return PREFIX * (not (folder / CARD).exists()) + str(folder)
    return PREFIX + typed


class ModelPicker(Pick):
    hints = [*Pick.hints[:2], ("→", later("card, rename, delete")), *Pick.hints[2:]]
    takes_any = False  # any guest's name can be typed

    def __init__(
        self,
        heading: str,
        names: Sequence[str],
        shown: Sequence[str],
        then: Callable[[str], Any],
        say: Say,
        on_rename: OnRename,
    ) -> None:
        super().__init__(heading, [Choice(n, model_line(n, n in shown)) for n in names], then)
        self.shown = shown
        self.face.styles.height = min(24, len(self.matching()) + 1) + 4
        self.menu_of = partial(ModelMenu, say=say, on_rename=on_rename)

    def matching(self) -> list[Choice]:
        """The lessons' small models are listed only once they are typed for, or on show."""
        found = super().matching()
        if typed := self.draft.text.strip():
            is_a_name = self.takes_any and (not found or "/" in typed) and not store.is_demo(typed)
            other = [(_("A folder, or a name at Hugging Face: {name}", name=typed), "rose")]
            return [*found, Choice(name_meant(typed), other)] if is_a_name else found
        return [c for c in found if not store.is_demo(c.value) or c.value in self.shown]

    async def act(self, event: events.Key | events.Paste, key: str) -> None:
        if key == "right" and (matching := self.matching()):
            await self.close(self.app.push_screen, self.menu_of(matching[self.row].value))
        else:
            await super().act(event, key)


class ModelMenu(Menu):
    """All that can be done with one model, beginning with the caller's own actions in `more`."""

    def __init__(
        self, name: str, say: Say, on_rename: OnRename, more: Mapping[str, Callable[[], Any]] = {}
    ) -> None:
        self.model, self.say, self.on_rename, push = name, say, on_rename, self.app.push_screen
        actions = {**more, _("Read its card"): lambda: push(Sheet(name, partial(card_lines, name)))}
        if name in store.own_names():
            which, sure = _("A new name for {name}", name=name), _("Delete {name}?", name=name)
            actions[_("Rename")] = lambda: push(Ask(which, self.rename, name))
            actions[_("Delete")] = lambda: push(confirm(sure, _("Delete it"), self.delete))
        super().__init__(name, actions)

    def rename(self, typed: str) -> None:
        with reporting(self.say):
            managing.rename(self.model, new_name := typed.strip())
            self.on_rename({self.model: new_name})
            self.say(_("{name} is now {new_name}", name=self.model, new_name=new_name), "accent")

    def delete(self) -> None:
        with reporting(self.say):
            note = managing.delete(self.model)
            self.on_rename({self.model: None})
            self.say(note or _("Deleted {name}", name=self.model), "accent")


def card_lines(name: str, width: int) -> list[Line]:
    try:
        facts = describe(store.card_of(name))
    except LmError as error:
        return wrap(str(error), width, "bad")
    return [
        line
        for label, value in facts
        for line in beside([([[(label, "dim")]], 11), (wrap(value, width - 13), width - 13)])
    ]
