"""Printing a run's events: as JSON, or as lines above a progress bar."""

from collections.abc import Iterator

import click
import msgspec
from rich.progress import BarColumn, TaskID, TextColumn

from lmcore import store
from lmcore.inference.candidates import Candidate, next_words
from lmcore.inference.columns import COLUMNS
from lmcore.inference.reader import Reader
from lmcore.text.percent import percent
from lmcore.training import events
from lmcore.training.events import Event, Finished, Stage, Stepped
from lmplay.cli.common import bars, print_json
from lmplay.drawing.cards import describe_score, describe_start
from lmplay.drawing.lines import as_text
from lmplay.drawing.plain import count, duration, visible
from lmplay.drawing.report import draw_report


def report(run: Iterator[Event], as_json: bool, prompt: str | None) -> None:
    columns = BarColumn(20), TextColumn("{task.fields[figures]}", markup=False)
    tasks: dict[str, TaskID] = {}
    with bars(*columns, quiet=as_json, auto_refresh=False, redirect_stdout=False) as bar:
        for event in events.thinned(run):
            candidates = _candidates(event, prompt)
            if as_json:
                extra = {"candidates": candidates} if candidates else {}
                print_json(msgspec.to_builtins(event) | extra)
            elif isinstance(event, Stage | Stepped):
                if event.name not in tasks:
                    tasks[event.name] = bar.add_task(event.name, total=1, figures="")
                done = event.progress if isinstance(event, Stepped) else None
                bar.update(tasks[event.name], completed=done, figures=_figures(event), refresh=True)
            else:
                bar.stop()
                for line in _lines(event, candidates):
                    click.echo(visible(f"{event.name}: {line}"))
                bar.start()


def _candidates(event: Event, prompt: str | None) -> tuple[Candidate, ...]:
    name = event.name if isinstance(event, Finished) else getattr(event, "snapshot", None)
    if not (prompt and name):
        return ()
    reader = Reader(store.load(name))
    return COLUMNS.get(reader.bundle.card.task, next_words)(reader, prompt, 5).candidates


def _figures(event: Stage | Stepped) -> str:
    if isinstance(event, Stage):
        return event.doing
    speed = f"{count(event.tokens_per_second)} tokens/s"
    return f"loss {event.point.train_loss:.3f}  {speed}  {duration(event.seconds_left)} left"


def _lines(event: Event, candidates: tuple[Candidate, ...]) -> Iterator[str]:
    match event:
        case events.Started():
            yield from event.read
            yield describe_start(event)
        case events.Baseline():
            yield f"to beat: a {event.title} has held-out loss {event.loss:.3f}"
        case events.Measured(point=point):
            figures = {"loss": point.train_loss, "held out": point.valid_loss}
            shown = "".join(f"  {name} {v:.3f}" for name, v in figures.items() if v is not None)
            shown += "" if point.accuracy is None else f"  right {percent(point.accuracy)}"
            yield f"step {point.step}{shown}" + f"  “{event.sample[:40]}”" * bool(event.sample)
            for layer, load in enumerate(event.expert_load if point.step else [], start=1):
                yield f"  layer {layer} load {' '.join(map(percent, load))}"
        case Finished():
            outcome = "stopped and saved" if event.stopped else "saved"
            yield f"{outcome} after {event.train_seconds:.1f} s"
            if event.score:
                yield f"whole held-out text: {describe_score(event.score)}"
            if event.report:
                yield from filter(None, as_text(draw_report(event.report, 100), 100).splitlines())
            yield from (f"note: {note}" for note in event.notes)
    if candidates:
        yield "  " + "  ".join(f"{c.word} {percent(c.probability)}" for c in candidates)
