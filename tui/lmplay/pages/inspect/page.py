"""Inspect: why one model made one guess."""

import copy
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from lmcore.errors import LmError
from lmcore.guests import is_guest
from lmcore.inspection.edits import Edit
from lmcore.language import _, later
from lmplay.dialogs.basic import Ask
from lmplay.drawing.canvas import key
from lmplay.drawing.heading import heading_of
from lmplay.drawing.lines import Line, pad, shortened, spread, width_of, wrap
from lmplay.engine.answers import Answers
from lmplay.engine.query import Query
from lmplay.pages.host import Host
from lmplay.pages.inspect.outcome import draw_outcome
from lmplay.pages.inspect.view import Action, ForwardPass, Scene, TextRequest, View
from lmplay.pages.inspect.views import all_views, views_of
from lmplay.pages.page import MODEL_KEYS, Page
from lmplay.state.session import Place


def _view_keys() -> dict[str, str]:
    """What `View.press` gets, by Textual's names: the keys that move, and each view's own."""
    moves = ["left,h", "right,l", "up,k", "down,j", "pageup", "pagedown", "home", "end"]
    named = {keys: keys.partition(",")[0] for keys in [*moves, "enter", "backspace"]}
    own = "".join(keys for view in all_views() for keys in view.keys)
    return named | {c.replace(",", "comma"): c for c in own if "!" <= c <= "~"}


def _current_view(scene: Scene) -> View:
    views = views_of(scene.trace)
    own = next(view for view in views if not view.general)
    return next((view for view in views if view.name == scene.place.view), own)


class Inspect(Page):
    about = later(
        "Every number comes from the model's real forward pass. The token in [brackets] is the "
        "last that it has read, and the underlined one is what it is guessing. The line at the "
        "bottom gives its next tokens; an edit adds a line for after. · stands for a space. A "
        "logit is a token's score before it is made a probability, and a part's push is what it "
        "adds to that score."
    )
    BINDINGS = [
        key("tab", "view(1)", "view", "Tab", "The next view of this model (Shift+Tab: back)"),
        key("shift+tab", "view(-1)", "", ""),
        *MODEL_KEYS,
        *(key(keys, f"press({name!r})", "", "") for keys, name in _view_keys().items()),
    ]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.answers = Answers(host.engine, self.redraw)
        self.drawn: dict[str, list[Line]] = {}  # the last picture, by its model

    def models_changed(self) -> None:
        self.answers.forget()

    def scene(self) -> Scene | None:
        model, place, get = self.session.model, self.session.place, self.answers.get
        edits = self.session.edits_of(model)
        layer = (place.layer if place.zoom > 1 else 0) if is_guest(model) else None
        wanted = ForwardPass(self.session.text, place.guess, place.is_candidate, layer)
        trace = get(model, edits, "trace", wanted)
        if trace is None:
            return None

        def answer(query: Query[Any], other: str) -> object:
            return get(other or model, () if other else edits, (type(query), other), query)

        scene = Scene(trace, place, edits, heading_of(model).family, answer, self.session.models)
        if trace.deciding and _current_view(scene).at_the_guess:
            return copy.replace(scene, place=scene.moved(to_end=None))
        return scene

    def draw(self, width: int, height: int) -> list[Line]:
        session = self.session
        model = heading_of(session.model, session.models)
        title = [(shortened(model.title, max(12, width - 64)) + " ", f"bold {model.family}")]
        try:
            if (scene := self.scene()) is None:
                # The last picture stays for the moment that a pass takes, so nothing flickers.
                return self.drawn.get(session.model) or [title, [(_("loading…"), "dim")]]
            view, outcome = _current_view(scene), draw_outcome(scene, width)
            rows = height - 1 - len(outcome)
        except LmError as error:
            return [title, *wrap(str(error), width, "bad")]
        body = [[(_("The window is too small"), "dim")]]
        try:
            body = view.draw(scene, width, rows) if rows >= 6 and width >= 44 else body
        except LmError as error:
            body = wrap(str(error), width, "bad")
        for other in views_of(scene.trace):
            style = f"bold reverse {model.family}" if other is view else "dim"
            title.append((f" {_(other.title)} ", style))
        keys = [("Tab", "accent"), (f" {_('view')} ", "dim")]
        keys += [("m", "accent"), (f" {_('model')}", "dim")]
        while keys and width_of(title + keys) >= width:
            keys = keys[:-2]
        note = [(_("without the document"), "bad")] if session.passages else keys
        self.drawn = {session.model: [spread(title, note, width), *pad(body, rows), *outcome]}
        return self.drawn[session.model]

    def keys_now(self) -> list[tuple[str, str]]:
        with suppress(LmError):
            if scene := self.scene():
                return [(keys, _(does)) for keys, does in _current_view(scene).hints(scene).items()]
        return [("m", _("model"))]

    def more_keys(self) -> list[tuple[str, str]]:
        return [*self.keys_now(), ("PgUp/Dn", _("ten tokens back or on"))]

    async def fresh_scene(self, rounds: int = 2) -> Scene | None:
        """Wait for what the view needs, so that quick keys act on the right numbers."""
        with suppress(LmError):
            for _round in range(rounds):  # the trace, and then what the view asks about it
                self.draw(max(44, self.size.width), max(12, self.size.height))
                await self.answers.settled(patience=3.0)
            return self.scene()
        return None

    async def action_press(self, name: str) -> None:
        scene = await self.fresh_scene()
        action: Action = None
        with self.host.reporting():
            action = _current_view(scene).press(scene, name) if scene else None
        match action:
            case Place() as place:
                self.host.change(place=place)
            case Edit() as edit:
                self.host.change(edits=self.session.toggled(edit))
            case TextRequest(question, offered, then, to_edit):
                dialog = Ask(question, lambda text: self.host.change(place=then(text)), offered)
                dialog.untouched &= not to_edit
                await self.app.push_screen(dialog)

    async def action_view(self, by: int) -> None:
        if scene := await self.fresh_scene(rounds=1):
            views = views_of(scene.trace)
            view = views[(views.index(_current_view(scene)) + by) % len(views)]
            self.host.change(place=scene.moved(view=view.name, item=0, back=0, unit=None))

    def action_model(self, by: int) -> None:
        super().action_model(by)
        self.host.change(place=replace(self.session.place, item=0, unit=None))
