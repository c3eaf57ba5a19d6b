"""Train: set up a run, watch it learn, and keep the result as a column."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from lmcore import language, store
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.models.registry import family_of
from lmcore.store import card_of
from lmcore.text.builtin import BUILTINS, builtin_at
from lmcore.training.events import Event, Finished, Order, Started
from lmcore.training.recipe import Source
from lmplay.dialogs.basic import Ask, Hints, Pick
from lmplay.dialogs.models import ModelMenu, ModelPicker
from lmplay.dialogs.texts import text_choices
from lmplay.drawing.canvas import key
from lmplay.drawing.lines import Line
from lmplay.engine.run import Run
from lmplay.pages.columns import Columns
from lmplay.pages.host import Host
from lmplay.pages.page import Page
from lmplay.pages.train.form import MORE, Form
from lmplay.pages.train.form_picture import draw_form
from lmplay.pages.train.run_picture import CANDIDATES, draw_run
from lmplay.pages.train.watch import Watch, race_of, saved_run, saved_track
from lmplay.state.findings import Finding
from lmplay.state.session import Session


def can_be_tuned(name: str) -> bool:
    with suppress(LmError):
        return family_of(card_of(name).family).neural
    return False


class Train(Page):
    about = later(
        "Train a model on this machine. Loss is the model's surprise at each token, in nats; the "
        "held-out curve is measured on text that it never trains on, so it shows what was learned "
        "and not just memorised. The candidates are for the text in the prompt."
    )
    BINDINGS = [
        key("up,k", "move(-1)", "choose", "↑↓", "Choose a setting; in a race, a model"),
        key("down,j", "move(1)", "", ""),
        key("left,h", "turn(-1)", "change", "←→", "Change it; in a run, go through the snapshots"),
        key("right,l", "turn(1)", "", ""),
        key("enter", "enter", "edit", "⏎", "Type a value; after a run, compare the result"),
        key("o", "pick_text(False)", "open", help="Choose the text"),
        key("a", "pick_text(True)", "add", help="Add another text"),
        key("s", "start_or_stop", "start", help="Start the run, or stop it and keep the model"),
        key("r", "start(True)", "race", help="Race the four main families"),
        key("space", "pause", "pause", "Space", "Pause, or carry on"),
        key("full_stop", "step", "step", ".", "Take one step"),
        key("v", "overlay", "overlay", help="Show earlier runs on the same text and tokenizer"),
        key("tab", "accuracy", "accuracy", "Tab", "For a task, switch between accuracy and loss"),
        key("n", "flip", "settings", help="Switch between the settings and the run"),
        key("m", "own_models", "my models", help="Replay, resume, rename or delete your models"),
    ]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.form, self.columns = Form(), Columns(host.engine, self.redraw)
        self.last: Watch | None = None
        self.watching = False
        self.found: Watch | None = None  # a finding's run, which is shown in front of one's own
        self.found_in = ""  # the lesson that it came with, and goes with

    @property
    def shown(self) -> Watch | None:
        return self.found or (self.last if self.watching else None)

    def show(self, watching: bool) -> None:
        """One's own last run, or the settings."""
        self.found, self.watching = None, watching
        self.columns.forget()  # another run may have had models of the same names
        self.follow()

    @property
    def running(self) -> Run | None:
        return self.last.run if self.last and self.last.run.active else None

    @property
    def activity(self) -> str:
        if not (run := self.running):
            return ""
        going = [track.latest.progress for track in run.tracks.values() if track.latest]
        return _("training {progress:.0%}", progress=min(going, default=0))

    def follow(self) -> None:
        if self.found_in != self.session.lesson:
            self.found = None
        if self.display and self.shown and (model := self.shown.model):
            plain = Session(text=self.session.text, raw=self.session.raw, models=(model,))
            self.columns.show((model,))
            self.columns.ask(model, plain, CANDIDATES)
        self.redraw()

    def redraw(self) -> None:
        if self.shown:
            self.shown.take(self.columns.by_name.get(self.shown.model or ""))
        super().redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        shown = self.mirrored or self.share()
        if isinstance(shown, Watch):
            return draw_run(shown, width, height)
        return draw_form(shown, width, height, self.in_focus)

    def share(self) -> Watch | Form:
        return self.shown or self.form

    def add_to(self, finding: Finding) -> Finding:
        shown = self.mirrored or self.shown
        return shown.add_to(finding) if isinstance(shown, Watch) else finding

    def take_up(self, finding: Finding) -> None:
        self.show(False)
        if finding.runs:
            self.found, self.found_in = Watch.of(finding), self.session.lesson
            self.follow()

    def keys_now(self) -> Hints:
        run = self.running
        if self.found and run:
            return [("n", _("the run")), ("←→", _("snapshots"))]
        if not self.shown:
            hints = [("↑↓←→", _("set")), ("⏎", _("edit"))]
            hints += [("s", _("stop"))] if run else [("s", _("start")), ("r", _("race"))]
            return [*hints, *[("n", _("the run"))] * bool(self.last), ("m", _("my models"))]
        if run:
            pause = _("go on") if run.paused else _("pause")
            hints = [("s", _("stop and keep")), ("Space", pause), (".", _("step"))]
        else:
            hints = [("⏎", _("compare")), ("n", _("new run"))]
            hints += [("Space", _("go on"))] * bool(self.resumable())
        hints += [("←→", _("snapshots")), *[("↑↓", _("model"))] * (len(self.shown.run.tracks) > 1)]
        hints += [("Tab", _("loss or accuracy"))] * self.shown.is_task
        hints += [("Tab", _("loss or map"))] * bool(self.shown.look and self.shown.look.word_map)
        return [*hints, ("v", _("overlay")), ("m", _("my models"))]

    def models_changed(self) -> None:
        self.columns.forget()
        if self.last and not self.running and not all(map(store.is_taken, self.last.run.tracks)):
            self.last, self.watching = None, False

    async def on_unmount(self) -> None:
        if self.last:
            await self.last.run.close()

    # The form

    def action_move(self, by: int) -> None:
        if self.shown:
            self.shown.chosen += by
        elif self.form.at + by < 0:
            self.host.focus_prompt()
        else:
            self.form.at = min(self.form.at + by, len(self.form.rows()) - 1)
        self.follow()

    async def action_turn(self, by: int) -> None:
        if self.shown:
            self.shown.scrub(by)
        elif self.form.row.offered:
            self.form.turn(by)
        else:
            await self.action_enter()
        self.follow()

    async def action_enter(self) -> None:
        row = self.form.row
        if self.shown:
            await self.host.open_page("compare")
        elif row == MORE:
            self.form.unfolded = not self.form.unfolded
            self.follow()
        elif row.name == "text":
            await self.action_pick_text(False)
        elif row.name == "base":
            await self.pick_base()
        elif row.offered and isinstance(row.offered[0], str | bool):
            await self.action_turn(1)
        else:
            heading = _("{help} (Leave it empty for the default.)", help=_(row.help))
            await self.app.push_screen(Ask(heading, lambda typed: self.set(typed.strip() or None)))

    def set(self, value: str | None) -> None:
        self.form.set(self.form.row.name, value)
        self.follow()

    async def pick_base(self) -> None:
        if self.form.values.get("base"):
            self.set(None)
            return
        names = list(filter(can_be_tuned, store.shipped_names() + store.own_names()))
        await self.pick_model(_("Fine-tune…"), names, self.set)

    async def pick_model(self, heading: str, names: list[str], then: Callable[[str], Any]) -> None:
        shown, say, changed = self.session.models, self.host.say, self.host.models_changed
        await self.app.push_screen(ModelPicker(heading, names, shown, then, say, changed))

    async def action_pick_text(self, add: bool) -> None:
        def use(source: Source) -> None:
            self.form.take([*self.form.sources, source] if add else [source])
            self.show(False)

        async def chosen(value: str) -> None:
            if value == "file":
                await self.host.pick_file(lambda path: use(Source(path)), folders=True)
            elif value == "paste":
                heading = _("Paste or type the text (Ctrl+N starts a new line)")
                ask = Ask(heading, lambda text: use(Source(text=text)), rows=8)
                await self.app.push_screen(ask)
            else:
                use(Source(value))

        await self.app.push_screen(Pick(_("Train on…"), text_choices(), chosen))

    # The run

    async def action_start_or_stop(self) -> None:
        if run := self.running:
            if not run.tracks:  # there is nothing to keep yet
                await self.abandon()
            run.send("stop")
            self.follow()
        elif self.shown:  # it may have been meant to stop the run, which has just ended
            self.host.say(_("The run has ended; n sets up a new one"))
        else:
            await self.action_start(False)

    async def abandon(self) -> None:
        if run := self.running:
            await run.abandon()
            self.last, self.watching = None, False
            self.follow()

    async def action_start(self, race: bool) -> None:
        with self.host.reporting():
            recipe = self.form.recipe(race)
            builtin = builtin_at(recipe.sources[0].path)
            await self.begin(Order(recipe, race))
            offered = ["", *(other.prompt for other in BUILTINS.values())]
            if builtin and self.session.text + self.session.after in offered:
                self.host.write(builtin.prompt)

    async def begin(self, order: Order) -> None:
        if self.running:
            self.host.say(_("A run is going; s stops it"))
            return
        run = self.attend()
        for name in store.entrants(order.resume) if order.resume and order.race else []:
            with suppress(LmError):
                if not store.can_resume(name):  # it has finished, and keeps its place
                    run.tracks[name] = saved_track(name, card_of(name))
        await run.start(replace(order, language=language.current))
        self.follow()

    def attend(self) -> Run:
        """Watch a new run."""
        overlay = bool(self.last and self.last.overlay)
        self.last = Watch(self.host.new_run(self.on_run_event), overlay=overlay)
        self.show(True)
        return self.last.run

    def on_run_event(self, event: Event | None) -> None:
        if not self.last:
            return
        run = self.last.run
        if isinstance(event, Started):
            self.last.find_earlier_runs()
            self.form.remember(event)
        elif isinstance(event, Finished):
            self.form.values["name"] = None
            with suppress(LmError):
                run.tracks[event.name].card = card_of(event.name)
            self.host.models_changed()
            if self.host.show_model(event.name) and not self.session.lesson:
                self.host.say(_("{name} is now a column in Compare", name=event.name), "good")
        elif event is None and run.error and not (self.display and self.watching):
            self.host.say(run.error, "bad")
        self.follow()

    def resumable(self) -> Order | None:
        return self.shown.order_to_resume() if self.shown and not self.found else None

    async def action_pause(self) -> None:
        if run := self.running:
            run.send("resume" if run.paused else "pause")
        elif order := self.resumable():
            await self.begin(order)
        self.follow()

    def action_step(self) -> None:
        if run := self.running:
            run.send("step")
            self.follow()

    def action_overlay(self) -> None:
        if self.shown:
            self.shown.overlay = not self.shown.overlay
            if self.shown.overlay and not self.shown.earlier:
                self.host.say(_("No earlier run used this text and tokenizer"))
            self.follow()

    def action_accuracy(self) -> None:
        if self.shown:
            self.shown.prefers_loss = not self.shown.prefers_loss
            self.follow()

    def action_flip(self) -> None:
        self.show(bool(self.last and (not self.shown or (self.found and self.running))))

    # One's own models

    async def action_own_models(self) -> None:
        if names := store.own_names():
            await self.pick_model(_("My models"), names, self.manage)
        else:
            self.host.say(_("You have no models yet; s trains one"))

    async def manage(self, name: str) -> None:
        actions = {_("Show it in Compare"): partial(self.compare, name)}
        if not self.running:
            actions[_("Replay its run")] = partial(self.replay, name)
            if store.can_resume(name):
                actions[_("Resume its run")] = partial(self.begin, Order(resume=name))
            if store.can_resume(name) and store.stopped_runs(race := race_of(name), True)[1:]:
                order = Order(resume=race, race=True)
                actions[_("Resume the race {name}", name=race)] = partial(self.begin, order)
        menu = ModelMenu(name, self.host.say, self.host.models_changed, actions)
        await self.app.push_screen(menu)

    async def compare(self, name: str) -> None:
        self.host.show_model(name)
        await self.host.open_page("compare")

    async def replay(self, name: str) -> None:
        with self.host.reporting():
            self.last = Watch(saved_run({name: card_of(name)}))
            self.last.find_earlier_runs()
            self.show(True)
