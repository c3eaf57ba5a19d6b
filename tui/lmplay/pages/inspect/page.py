"""Inspect: why one model made one guess."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from lmcore.errors import LmError
from lmcore.inspection.edits import Edit
from lmcore.language import _, later
from lmplay.dialogs.basic import Ask
from lmplay.drawing.canvas import key
from lmplay.drawing.lines import Line, pad, spread, wrap
from lmplay.engine.answers import Answers
from lmplay.pages.columns import blank_column
from lmplay.pages.inspect.outcome import draw_outcome
from lmplay.pages.inspect.view import Scene, recent_trace
from lmplay.pages.inspect.views import current_view, views_of
from lmplay.pages.page import MODEL_KEYS, Page
from lmplay.state.session import Place
lazy from lmplay.shell.main import Main

# The keys that a view may use, by Textual's names for them.
_PASSED_ON = {
    "left,h": "left",
    "right,l": "right",
    "up,k": "up",
    "down,j": "down",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "comma": ",",
    "full_stop": ".",
} | {name: name for name in ["pageup", "pagedown", "home", "end", "enter", "backspace", *"xdfgnst"]}


class Inspect(Page):
    about = later(
        "Every number comes from the model's real forward pass. The token in [brackets] is the "
        "last that it has read, and the underlined one is what it is guessing. The line at the "
        "bottom gives its next tokens; an edit adds a line for after. · stands for a space."
    )
    BINDINGS = [
        key("tab", "view(1)", "view", "Tab", "The next view of this model (Shift+Tab: back)"),
        key("shift+tab", "view(-1)", "", ""),
        *MODEL_KEYS,
        key("v", "other", "", ""),
        *(key(keys, f"press({name!r})", "", "") for keys, name in _PASSED_ON.items()),
    ]

    def __init__(self, main: Main) -> None:
        super().__init__(main)
        self.answers = Answers(main.engine, self.arrived)
        self.drawn: dict[str, list[Line]] = {}  # the last picture, by its model

    def arrived(self) -> None:
        self.redraw()
        self.main.footer.redraw()

    def models_changed(self) -> None:
        self.answers.forget()

    def scene(self) -> Scene | None:
        session, guess = self.session, self.session.place.guess
        edits = session.edits_of(session.model)
        need = partial(self.answers.need, session.model, edits)
        text = session.text
        found = need("trace", (text, guess), lambda reader: [recent_trace(reader, text, guess)])
        family = blank_column(session.model).family
        return None if found is None else Scene(found, session.place, edits, family, need)

    def draw(self, width: int, height: int) -> list[Line]:
        session = self.session
        model = blank_column(session.model, session.models)
        title = [(f"{model.title} ", f"bold {model.family}")]
        try:
            if (scene := self.scene()) is None:
                # The last picture stays for the moment that a pass takes, so nothing flickers.
                return self.drawn.get(session.model) or [title, [(_("loading…"), "dim")]]
            view, outcome = (
                current_view(scene.trace, session.place.view),
                draw_outcome(scene, width),
            )
            rows = height - 1 - len(outcome)
            body = (
                view.draw(scene, width, rows)
                if rows >= 6 and width >= 44
                else [[(_("The window is too small"), "dim")]]
            )
        except LmError as error:
            return [title, *wrap(str(error), width, "bad")]
        for other in views_of(scene.trace):
            title.append(
                (
                    f" {_(other.title)} ",
                    f"bold reverse {model.family}" if other is view else "dim",
                )
            )
        keys = [
            ("Tab", "accent"),
            (f" {_('view')} ", "dim"),
            ("m", "accent"),
            (f" {_('model')}", "dim"),
        ]
        note = [(_("without the document"), "bad")] if session.passages else keys
        self.drawn = {session.model: [spread(title, note, width), *pad(body, rows), *outcome]}
        return self.drawn[session.model]

    def keys_now(self) -> list[tuple[str, str]]:
        with suppress(LmError):
            if scene := self.scene():
                hints = current_view(scene.trace, scene.place.view).hints(scene)
                return [(keys, _(label)) for keys, label in hints.items()]
        return [("m", _("model"))]

    def more_keys(self) -> list[tuple[str, str]]:
        return [*self.keys_now(), ("PgUp/Dn", _("ten tokens back or on"))]

    async def fresh_scene(self) -> Scene | None:
        """Wait for what the view needs, so that quick keys act on the right numbers."""
        with suppress(LmError):
            for _round in range(2):  # the trace, and then what the view asks about it
                self.draw(max(44, self.size.width), max(12, self.size.height))
                await self.answers.settled(patience=3.0)
            return self.scene()
        return None

    def go(self, place: Place) -> None:
        self.main.change(place=place)
        self.main.footer.redraw()

    async def action_press(self, name: str) -> None:
        if scene := await self.fresh_scene():
            outcome = current_view(scene.trace, scene.place.view).press(scene, name)
            if isinstance(outcome, Edit):
                self.main.change(edits=self.session.toggled(outcome))
            elif outcome:
                self.go(outcome)

    async def action_view(self, by: int) -> None:
        if scene := await self.fresh_scene():
            views = views_of(scene.trace)
            at = views.index(current_view(scene.trace, scene.place.view))
            self.go(scene.moved(view=views[(at + by) % len(views)].name, item=0, back=0))

    def action_model(self, by: int) -> None:
        super().action_model(by)
        self.go(replace(self.session.place, item=0))

    async def action_other(self) -> None:
        def compare(sentence: str) -> None:
            self.go(replace(self.session.place, view="words", other=sentence[-2000:]))

        question = _(
            "Another sentence with the bracketed word. The model sees only what comes before it."
        )
        await self.app.push_screen(Ask(question, compare, self.session.place.other))
