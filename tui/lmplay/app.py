"""The Textual app. It routes the keys; `screens/main.py` does the rest."""

from collections.abc import Iterable
from functools import partial

from lmplay import terminal  # isort: skip

from textual import events
from textual.app import App, SystemCommand
from textual.screen import Screen

from lmcore.language import _
from lmplay.screens.dialogs import Dialog, confirm
from lmplay.screens.main import Main
from lmplay.screens.pages import TITLES
from lmplay.theme import textual_theme
from lmplay.widgets.canvas import key


class Playground(App[None]):
    BINDINGS = [key("ctrl+c,ctrl+q", "quit", "quit", "")]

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

    async def on_event(self, event: events.Event) -> None:
        # Textual queues a key at the widget in focus, so in a burst a later key could act first.
        # Typing is handled here instead, and every binding has priority: all happens in order.
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.app_focus = True
            if isinstance(event, events.Key) and event.key.startswith("alt+") and event.character:
                # Over a slow link Esc and the key after it arrive together, and look like Alt.
                await self.on_event(events.Key("escape", None))
                event = events.Key(event.character, event.character)
            quits = isinstance(event, events.Key) and event.key in ("ctrl+c", "ctrl+q")
            if isinstance(self.screen, Dialog) and not quits:
                await self.screen.take(event)
                return
            if self.screen is self.main and await self.main.take(event):
                return
        await super().on_event(event)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for name in self.main.digits.values():
            yield SystemCommand(_(TITLES[name]), _("Open it"), partial(self.main.action_page, name))
        yield SystemCommand(_("Add a model"), "", partial(self.main.action_pick_model, False))
        yield SystemCommand(_("Dark or light"), _("Switch the theme"), self.action_switch_theme)
        yield SystemCommand("English / 中文", "", self.main.action_switch_language)
        yield SystemCommand(_("Help"), _("The keys of this screen"), self.main.action_help)
        yield SystemCommand(_("Quit"), "", self.action_leave)

    def action_switch_theme(self) -> None:
        self.theme = textual_theme(not self.current_theme.dark).name

    async def action_leave(self) -> None:
        """`q` is easily typed by someone who thinks that they are in the text, so it asks."""
        await self.push_screen(confirm(_("Quit lmplay?"), _("Quit"), self.exit))
