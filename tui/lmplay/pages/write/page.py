"""Write: every model continues the prompt, by drawing from its own probabilities."""

import asyncio
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from lmcore import store
from lmcore.errors import LmError
from lmcore.inference.healing import Step
from lmcore.language import _, later
from lmplay.dialogs.basic import Hints
from lmplay.drawing.canvas import key
from lmplay.drawing.column import draw_title
from lmplay.drawing.heading import heading_of
from lmplay.drawing.lines import Line, beside, pad, window, wrap
from lmplay.engine.answers import Answers
from lmplay.engine.worker import Failure
from lmplay.pages.host import Host
from lmplay.pages.page import MODEL_KEYS, Page
from lmplay.pages.write.picture import draw_continuation, draw_options, draw_settings
from lmplay.pages.write.queries import OPTIONS, NextOptions, Options, Sample, WriteWords, Written
from lmplay.state.findings import Continuation, Finding

WORDS = 150  # in one go
PACE = 0.03  # seconds between words, so that the writing can be watched and stopped
SETTINGS: dict[str, tuple[float, ...]] = {
    "temperature": (0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.5, 2.0, 3.0),
    "top_k": (1, 2, 3, 5, 10, 20, 50, 0),
    "top_p": (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0),
    "seed": tuple(range(1000)),
}


class Write(Page):
    about = later(
        "Each model draws a token, reads it, and draws the next. Temperature flattens or sharpens "
        "the probabilities; top-k keeps the k likeliest tokens; top-p keeps the fewest that add up "
        "to p. A stronger shade is a likelier word, and an underlined one had under 0.1%."
    )
    BINDINGS = [
        key("space", "run", "write", "Space", "Write, or stop"),
        key("full_stop", "step", "word", ".", "Write one word"),
        key("comma", "back", "back", ",", "Take one word back"),
        key("up,k", "option(-1)", "choose", "↑↓", "Choose the next token yourself"),
        key("down,j", "option(1)", "", ""),
        key("enter", "branch", "take", "⏎", "Take that branch"),
        key("tab", "setting", "setting", "Tab", "Choose a setting"),
        key("minus", "turn(-1)", "change", "-+", "Change it"),
        key("plus,equals_sign", "turn(1)", "", ""),
        *MODEL_KEYS,
        key("left,h", "model(-1)", "", ""),
        key("right,l", "model(1)", "", ""),
        key("r", "again", "again", "", "Start again with the next seed"),
        key("a", "keep", "keep", "", "Add this model's words to the text"),
    ]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.answers = Answers(host.engine, self.redraw)
        self.written: dict[str, list[Written]] = {}
        self.by: dict[str, str] = {}  # the weights that wrote them
        self.problems: dict[str, str] = {}
        self.writing: dict[str, asyncio.Task[None]] = {}
        self.start: object = None  # the text and the edits that the written words follow from
        self.setting = 0

    def shown(self) -> list[str]:
        # By the screen's width: in a burst of keys, the page may not have its own yet.
        models, fitting = self.session.models, self.screen.size.width // 20
        return [models[n] for n in window(len(models), self.session.column, fitting)]

    @property
    def listed(self) -> int:
        """How many next tokens there is room for."""
        return max(1, min(OPTIONS, (self.size.height - 4) // 3))

    def follow(self) -> None:
        if self.start != (self.session.text, self.session.edits):
            self.clear()
        if self.mirrored:
            self.stop()
            written, by, self.setting = self.mirrored
            self.written = dict(zip(self.session.models, written, strict=False))
            self.by = dict(zip(self.session.models, by, strict=False))
        self.redraw()

    def share(self) -> tuple[list[list[Written]], list[str], int]:
        """By column, since a follower knows the teacher's own models by other names."""
        names = self.session.models
        written = [self.written.get(name, []) for name in names]
        return written, [self.by.get(name, "") for name in names], self.setting

    def add_to(self, finding: Finding) -> Finding:
        names = (name for name in self.session.models if self.written.get(name))
        written = {name: Continuation(self.by[name], (*self.written[name],)) for name in names}
        return replace(finding, written=written)

    def take_up(self, finding: Finding) -> None:
        self.clear()
        for name, saved in finding.written.items():
            self.written[name], self.by[name] = [Written(*w) for w in saved.words], saved.weights
        self.redraw()

    def own_words(self, name: str) -> list[Written]:
        """Those from a finding are of no use to a model that has changed since."""
        return self.written.get(name, []) if self.by.get(name) == store.version_of(name) else []

    def models_changed(self) -> None:
        self.answers.forget()
        for name in filter(store.version_of, self.written):  # an absent model's words can stay
            self.written[name] = self.own_words(name)

    def clear(self) -> None:
        self.stop()
        self.start, self.written, self.problems = (self.session.text, self.session.edits), {}, {}

    def on_unmount(self) -> None:
        self.stop()

    def next_options(self) -> Options:
        session, words = self.session, self.written.get(self.session.model, [])
        if words and (words[-1].ends_the_text or not self.own_words(session.model)):
            return Options([])
        query = NextOptions(session.text, session.sampling, tuple(words))
        with suppress(LmError):
            edits = session.edits_of(session.model)
            return self.answers.get(session.model, edits, "next", query) or Options([])
        return Options([])

    def draw(self, width: int, height: int) -> list[Line]:
        session, names = self.session, self.shown()
        wide, rows, blocks = (width + 2) // len(names) - 2, height - self.listed - 4, []
        for name in names:
            model, words = heading_of(name, session.models), self.written.get(name, [])
            body = draw_continuation(session.text, words, model.family, wide, rows - 1)
            body = wrap(self.problems[name], wide, "bad") if name in self.problems else body
            blocks.append(([draw_title(model, wide, name == session.model), *body], wide))
        caption = [
            (_("Each model continues the text. A stronger shade is a likelier word"), "bold")
        ]
        settings = draw_settings(session.sampling, list(SETTINGS)[self.setting])
        return [caption, *pad(beside(blocks), rows), settings, *self.draw_next(width)]

    def draw_next(self, width: int) -> list[Line]:
        name = self.session.model
        if any(word.ends_the_text for word in self.written.get(name, [])[-1:]):
            return [[(_("It has ended the text. “,” takes that back, and r starts again."), "dim")]]
        found = Options([]) if name in self.writing else self.next_options()
        chosen = min(self.session.row, self.listed - 1) if self.in_focus else None
        return draw_options(found, self.listed, chosen, heading_of(name).family, width)

    def keys_now(self) -> Hints | None:
        return [("Space", _("stop"))] if self.writing else None

    # Writing

    async def write(self, name: str, count: int, first: Step | None = None) -> None:
        session, words = self.session, self.own_words(name)
        self.written[name], self.by[name] = words, store.version_of(name)
        self.problems.pop(name, None)
        if words and words[-1].ends_the_text:
            return
        before, arrived = tuple(words), asyncio.Queue[Sample | Failure]()
        query = WriteWords(session.text, session.sampling, before, count, first)
        engine, edits = self.host.engine, session.edits_of(name)
        engine.query((self, name), name, query, arrived.put_nowait, urgent=False, edits=edits)
        while isinstance(sample := await arrived.get(), Sample) and not sample.done:
            words[len(before) :] = sample.words
            self.redraw()
            await asyncio.sleep(PACE if count > 1 else 0)
        if isinstance(sample, Failure):
            self.problems[name] = sample.message

    def begin(self, names: list[str], count: int, first: Step | None = None) -> None:
        def done(name: str, task: asyncio.Task[None]) -> None:
            if self.writing.get(name) is task:
                del self.writing[name]
                self.redraw()

        for name in names:
            self.writing[name] = asyncio.create_task(self.write(name, count, first))
            self.writing[name].add_done_callback(partial(done, name))
        self.host.change(row=0)

    def stop(self) -> None:
        for name, task in self.writing.items():
            task.cancel()
            self.host.engine.drop((self, name))
        self.writing = {}

    async def one_word(self, names: list[str], first: Step | None = None) -> None:
        """The next key waits for it, but not for long: a guest may be slow."""
        self.stop()
        self.begin(names, 1, first)
        await asyncio.wait(list(self.writing.values()), timeout=0.5)

    async def confirm(self) -> None:
        self.host.focus_page()
        self.action_run()

    def action_run(self) -> None:
        if self.writing:
            self.stop()
            self.redraw()
        else:
            self.begin(self.shown(), WORDS)

    async def action_step(self) -> None:
        await self.one_word(self.shown())

    def action_back(self) -> None:
        self.stop()
        for name in self.shown():
            self.written[name] = self.written.get(name, [])[:-1]
        self.host.change(row=0)

    async def action_branch(self) -> None:
        self.stop()
        self.redraw()
        self.next_options()
        await self.answers.settled(patience=3.0)
        if found := self.next_options().likeliest:
            chosen = found[min(self.session.row, len(found) - 1)]
            await self.one_word([self.session.model], chosen.step)

    def action_again(self) -> None:
        self.clear()
        self.set_sampling(seed=(self.session.sampling.seed + 1) % 1000)
        self.action_run()

    def action_keep(self) -> None:
        words = self.written.get(self.session.model, [])
        self.host.write(self.session.text + "".join(word.text for word in words))

    # Choosing

    def action_option(self, by: int) -> None:
        self.host.change(row=max(0, min(self.session.row + by, self.listed - 1)))

    def action_setting(self) -> None:
        self.setting = (self.setting + 1) % len(SETTINGS)
        self.redraw()

    def action_turn(self, by: int) -> None:
        name, ring = list(SETTINGS.items())[self.setting]
        now = getattr(self.session.sampling, name)
        at = min(range(len(ring)), key=lambda n: abs(ring[n] - now))
        self.stop()
        self.set_sampling(**{name: ring[max(0, min(at + by, len(ring) - 1))]})

    def set_sampling(self, **settings: float) -> None:
        self.host.change(sampling=replace(self.session.sampling, **settings))
