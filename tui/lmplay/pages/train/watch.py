"""Watching a run: which model and which snapshot are on show, and their candidates."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import msgspec

from lmcore import store
from lmcore.card import Card
from lmcore.errors import LmError
from lmcore.language import _
from lmcore.store import card_of
from lmcore.training.events import Baseline, Finished, Measured, Started
from lmplay.drawing.cards import describe_start
from lmplay.drawing.column import Column, draw_column
from lmplay.drawing.lines import Line, beside, cells, left, pad, restyle, spread, wrap
from lmplay.drawing.plain import percent
from lmplay.engine.engine import Engine
from lmplay.engine.run import Run, Track, track_of
from lmplay.pages.columns import Columns
from lmplay.pages.train.run_view import draw_curves, draw_look, draw_standings
from lmplay.state.findings import Finding
from lmplay.state.session import Session

CANDIDATES = 10


def saved_track(name: str, card: Card) -> Track:
    """A finished run, as its card tells it."""
    history = card.history
    started = Started(
        name=name,
        family=card.family,
        config=card.config,
        parameters=card.parameters,
        hardware=history.hardware,
        read=[],
        text_tokens=0,
        text_digest=history.text_digest,
        uniform_loss=math.log(card.config.vocabulary - 1),
        curve=history.curve,
    )
    finished = Finished(
        name=name,
        valid_loss=history.score.loss if history.score else None,
        train_seconds=history.train_seconds,
        steps=history.steps,
        stopped=store.can_resume(name),
        score=history.score,
        accuracy=None,
        notes=history.notes,
    )
    return replace(track_of(started), finished=finished, card=card)


def saved_run(cards: dict[str, Card]) -> Run:
    run = Run(lambda _: None)
    run.tracks, run.doing = {name: saved_track(name, card) for name, card in cards.items()}, ""
    return run


class Watch:
    def __init__(self, run: Run, engine: Engine, on_change: Callable[[], None]) -> None:
        self.run = run
        self.columns: Columns | None = Columns(engine, on_change)
        self.chosen = -1  # which track; the last is the one that a single run has
        self.snapshot: int | None = None  # which look; None follows the newest
        self.earlier: list[Track] = []
        self.overlay = self.prefers_loss = False
        self.column: Column | None = None  # kept on show while the next snapshot loads
        self.column_look: Measured | None = None  # which snapshot that is; None for the saved model

    def __getstate__(self) -> dict[str, object]:
        """A copy for another screen is drawn, but asks nothing."""
        return vars(self) | {"columns": None}

    @property
    def track(self) -> Track | None:
        tracks = list(self.run.tracks.values())
        return tracks[self.chosen % len(tracks)] if tracks else None

    @property
    def look(self) -> Measured | None:
        looks = self.track.looks if self.track else []
        return (
            looks[min(len(looks) - 1, len(looks) if self.snapshot is None else self.snapshot)]
            if looks
            else None
        )

    @property
    def is_task(self) -> bool:
        return bool(self.look and self.look.point.accuracy is not None)

    @property
    def model_is_gone(self) -> bool:
        """As when the run is from someone else's finding."""
        track = self.track
        return bool(
            track and track.card and track.card.weights_file != store.version_of(track.name)
        )

    @property
    def model(self) -> str | None:
        """The saved model once there is one, unless a snapshot was asked for."""
        track, look = self.track, self.look
        if self.model_is_gone:
            return None
        if track and track.finished and (self.snapshot is None or len(track.looks) < 2):
            return track.name
        return look.snapshot if look else None

    def choose(self, by: int) -> None:
        self.chosen += by

    def scrub(self, by: int) -> None:
        looks = len(self.track.looks) if self.track else 0
        at = max(0, (looks - 1 if self.snapshot is None else min(self.snapshot, looks - 1)) + by)
        self.snapshot = at if at < looks - 1 else None

    def find_earlier_runs(self) -> None:
        """Losses can only share a chart if they come from the same text and tokenizer."""
        self.earlier = []
        digests = {track.started.text_digest for track in self.run.tracks.values()}
        for name in sorted(set(store.own_names()) - self.run.tracks.keys()):
            with suppress(LmError):
                if card_of(name).history.text_digest in digests:
                    self.earlier.append(saved_track(name, card_of(name)))

    def add_to(self, finding: Finding) -> Finding:
        if self.run.active:
            raise LmError("The run is still going; s stops it and keeps it")
        tracks, baseline = self.run.tracks.values(), self.run.baseline
        if not any(track.card for track in tracks):
            raise LmError("The run left no model, so it has no curve to keep")
        return msgspec.structs.replace(
            finding,
            runs={track.name: track.card for track in tracks if track.card},
            overlaid={t.name: t.card for t in self.earlier if t.card and self.overlay},
            baseline=baseline and (baseline.title, baseline.loss),
        )

    def take_up(self, finding: Finding) -> None:
        self.earlier = [saved_track(name, card) for name, card in finding.overlaid.items()]
        self.overlay = bool(self.earlier)
        if finding.baseline:
            self.run.baseline = Baseline(*finding.baseline, name="")

    def follow(self, session: Session) -> None:
        if (model := self.model) and self.columns:
            self.columns.show((model,))
            self.columns.ask(
                model, Session(text=session.text, raw=session.raw, models=(model,)), CANDIDATES
            )

    def draw(self, width: int, height: int) -> list[Line]:
        run, track, look = self.run, self.track, self.look
        problem = wrap(_(run.error), width, "bad") if run.error else []
        if not track or not look:
            return problem or [[(_(run.doing or "starting") + "…", "dim")]]
        state = _("paused") if run.paused else _(run.doing) + "…" if run.doing else ""
        about = describe_start(track.started)
        while cells(f"{about} {state}") > width and (shorter := re.match(r"(.+)(, |，)", about)):
            about = shorter[1]  # without its last detail
        caption = spread([(about, "dim")], [(f" {state}", "accent")], width)
        earlier = self.earlier if self.overlay else []
        below = draw_standings(list(run.tracks.values()), track, width)
        for old in earlier[-max(1, height // 8) :]:
            below.append(restyle(draw_standings([old], old, width)[0], "dim"))
        notes = track.finished.notes if track.finished else []
        below += draw_look(look, notes, width, roomy=height > 30) + problem
        if track.started.read:
            below.append([*left(_("read"), 8, "dim"), ("; ".join(track.started.read), "dim")])
        rows = max(4, height - 1 - len(below))
        side = min(40, max(20, width // 4)) if width >= 50 else 0
        mark = None if self.snapshot is None else look.point.seconds
        accuracy = self.is_task and not self.prefers_loss
        chart = draw_curves(run, earlier, accuracy, mark, width - side - 2, rows)
        blocks = [
            (pad(chart, rows), width - side - 2),
            (self.draw_candidates(look, side, rows), side),
        ]
        return [caption, *beside(blocks), *below]

    def draw_candidates(self, look: Measured, width: int, height: int) -> list[Line]:
        column = self.columns.by_name.get(self.model or "") if self.columns else None
        if column and (column.prediction or column.problem or not self.column):
            self.column, self.column_look = column, None if self.model in self.run.tracks else look
        if not self.column or not width or self.model_is_gone:
            return []
        point = (self.column_look or look).point
        title = _("step {step:,}", step=point.step) if self.column_look else _("saved model")
        right = "" if point.accuracy is None else _("{share} right", share=percent(point.accuracy))
        column = replace(self.column, title=title, detail=right)
        candidates = self.column.prediction.candidates if self.column.prediction else ()
        longest = candidates[0].probability if candidates else 1.0
        return draw_column(column, width, min(CANDIDATES, height - 3), longest)
