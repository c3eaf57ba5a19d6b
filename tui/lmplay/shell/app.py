"""The Textual app. It routes each key, and carries out those that work on every page."""

from functools import partial

from rich.color import ColorSystem
from textual import events
from textual.app import App

from lmcore import language
from lmcore.language import _
from lmplay.dialogs.basic import Dialog, Menu, Sheet, confirm
from lmplay.drawing.canvas import key
from lmplay.drawing.theme import textual_theme
from lmplay.shell import terminal
from lmplay.shell.help import help_lines
from lmplay.shell.main import Main
from lmplay.shell.pasting import Burst
from lmplay.shell.tabs import titles_of
from lmplay.state import preferences
from lmplay.state.session import in_language, language_of, new_session
lazy from lmplay.dialogs.scoreboard import Scoreboard
lazy from lmplay.lessons import catalogue


class Playground(App[None]):
    BINDINGS = [key("ctrl+c,ctrl+q", "quit", "quit", "")]
    ENABLE_COMMAND_PALETTE = False  # ours is a dialog, whose text is edited like any other

    def __init__(self, main: Main, dark: bool = True) -> None:
        super().__init__()
        terminal.mend_input()
        self.main = main
        self.register_theme(textual_theme(dark=True))
        self.register_theme(textual_theme(dark=False))
        self.theme = textual_theme(dark).name

    def get_default_screen(self) -> Main:
        return self.main

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, lambda _: self.main.redraw_all())
        # Rich allows 16 colours to a terminal whose name it does not know, but all have 256.
        if self.console.color_system == "standard" and not self.is_headless:
            self.console._color_system = ColorSystem.EIGHT_BIT

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Burst) and not event.is_paste(self.text_rows()):
            for pressed in event.as_keys():
                await self.on_event(pressed)
            return
        # Textual queues a key at the widget in focus, so in a burst a later key could act first.
        # Typing is handled here instead, and every binding has priority: all happens in order.
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.app_focus = True
            quits = isinstance(event, events.Key) and event.key in ("ctrl+c", "ctrl+q")
            if isinstance(self.screen, Dialog) and not quits:
                await self.screen.take(event)
                return
            if self.screen is self.main and await self.main.take(event):
                return
        await super().on_event(event)

    def text_rows(self) -> int:
        """Of the field that is being typed in, if any. The prompt takes several."""
        return self.screen.text_rows if isinstance(self.screen, Dialog) else 2 * self.main.typing

    # The keys of `Main.BINDINGS`

    async def action_page(self, name: str) -> None:
        await self.main.open_page(name)

    def action_type(self) -> None:
        self.main.focus_prompt()

    def action_undo(self, forward: bool = False) -> None:
        self.main.prompt.undo(forward)

    def action_usual_models(self) -> None:
        models = in_language(new_session().models, language_of(self.main.session.text) or "")
        self.main.change(models=models, column=0, follow_language=True)

    def action_clear_edits(self) -> None:
        self.main.change(edits=())

    async def action_scoreboard(self) -> None:
        await self.push_screen(Scoreboard(self.main.session.models, self.main.engine))

    async def action_help(self) -> None:
        main = self.main
        lines = partial(help_lines, main.page, [*titles_of(main.tabs).values()], main.BINDINGS)
        await self.push_screen(Sheet(_(main.tabs[main.session.page].title), lines))

    async def action_commands(self) -> None:
        pages = {title: f"page('{name}')" for name, title in titles_of(self.main.tabs).items()}
        commands = pages | {
            _("Add a model"): "screen.pick_model(False)",
            _("Take the tour"): "screen.tour",
            _("Dark or light"): "switch_theme",
            "English / 中文": "switch_language",
            _("Help"): "help",
            _("Quit"): "leave",
        }
        actions = {title: partial(self.run_action, action) for title, action in commands.items()}
        await self.push_screen(Menu(_("Commands"), actions))

    async def action_switch_language(self) -> None:
        preferences.switch_language()
        name, step = self.main.session.lesson, self.main.session.step
        if name and (twin := catalogue.twin(name, language.current)) != name:
            await self.main.guide.start(twin, step)
        self.main.models_changed()  # their answers have words in them
        self.main.redraw_all()

    def action_switch_theme(self) -> None:
        self.theme = textual_theme(not self.current_theme.dark).name

    async def action_leave(self) -> None:
        """`q` is easily typed by someone who thinks that they are in the text, so it asks."""
        await self.push_screen(confirm(_("Quit lmplay?"), _("Quit"), self.exit))
