"""Watching a run: which model and which snapshot are on show, and their candidates."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec

from lmcore import store
from lmcore.card import Card
from lmcore.errors import LmError
from lmcore.store import card_of
from lmcore.training.events import Baseline, Finished, Measured, Order, Report, Started
from lmplay.drawing.column import Column
from lmplay.engine.run import Run, Track, track_of
from lmplay.state.findings import Finding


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
        uniform_loss=card.uniform_loss,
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
        report=Report.of(card.labels, history.confusion, []) if history.confusion else None,
    )
    return replace(track_of(started), finished=finished, card=card)


def saved_run(cards: dict[str, Card]) -> Run:
    run = Run(lambda _: None)
    run.tracks, run.doing = {name: saved_track(name, card) for name, card in cards.items()}, ""
    return run


def race_of(name: str) -> str:
    """The race that a model of this name would be in."""
    race = name.rpartition("-")[0]
    return race if name in store.entrants(race) else ""


@dataclass
class Watch:
    run: Run
    chosen: int = -1  # which track; the last is the one that a single run has
    snapshot: int | None = None  # which look; None follows the newest
    earlier: list[Track] = field(default_factory=list)
    overlay: bool = False
    prefers_loss: bool = False
    column: Column | None = None  # kept on show while the next snapshot loads
    column_look: Measured | None = None  # which snapshot that is; None for the saved model

    @property
    def track(self) -> Track | None:
        tracks = list(self.run.tracks.values())
        return tracks[self.chosen % len(tracks)] if tracks else None

    @property
    def looks(self) -> list[Measured]:
        return self.track.looks if self.track else []

    @property
    def place(self) -> int:
        """Of the snapshot on show, among the looks."""
        last = len(self.looks) - 1
        return last if self.snapshot is None else min(self.snapshot, last)

    @property
    def look(self) -> Measured | None:
        return self.looks[self.place] if self.looks else None

    @property
    def is_task(self) -> bool:
        return bool(self.look and self.look.point.accuracy is not None)

    @property
    def model_is_gone(self) -> bool:
        """As when the run is from someone else's finding."""
        track = self.track
        card = track and track.card
        return bool(track and card and card.weights_file != store.version_of(track.name))

    @property
    def model(self) -> str | None:
        """The saved model once there is one, unless a snapshot was asked for."""
        track, look = self.track, self.look
        if self.model_is_gone:
            return None
        if track and track.finished and (self.snapshot is None or len(track.looks) < 2):
            return track.name
        return look.snapshot if look else None

    def scrub(self, by: int) -> None:
        at = max(0, self.place + by)
        self.snapshot = at if at < len(self.looks) - 1 else None

    def take(self, column: Column | None) -> None:
        """The model's column, once it has more to show than the last one."""
        if column and self.look and (column.prediction or column.problem or not self.column):
            self.column = column
            self.column_look = None if self.model in self.run.tracks else self.look

    def find_earlier_runs(self) -> None:
        """Losses can only share a chart if they come from the same text and tokenizer."""
        self.earlier = []
        digests = {track.started.text_digest for track in self.run.tracks.values()}
        for name in sorted(set(store.own_names()) - self.run.tracks.keys()):
            with suppress(LmError):
                if card_of(name).history.text_digest in digests:
                    self.earlier.append(saved_track(name, card_of(name)))

    def order_to_resume(self) -> Order | None:
        names = list(self.run.tracks)
        if not any(map(store.can_resume, names)):
            return None
        return Order(resume=race_of(names[0]), race=True) if names[1:] else Order(resume=names[0])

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

    @classmethod
    def of(cls, finding: Finding) -> Watch:
        run = saved_run(finding.runs)
        if finding.baseline:
            run.baseline = Baseline(*finding.baseline, name="")
        earlier = [saved_track(name, card) for name, card in finding.overlaid.items()]
        return cls(run, earlier=earlier, overlay=bool(earlier))
