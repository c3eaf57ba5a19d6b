"""Models side by side: what each cost, and how good it is."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from lmcore import store
from lmcore.analysis.candidates import next_words
from lmcore.analysis.reader import Reader
from lmcore.analysis.scoring import score
from lmcore.language import _
from lmcore.text.builtin import BUILTINS, PREFIX


@dataclass(frozen=True)
class Entry:
    name: str
    family: str
    parameters: int
    active_parameters: int
    training_tokens: int | None
    file_bytes: int
    milliseconds: float
    held_out: float | None  # bits per byte on its own held-out text
    held_out_text: str  # equal for models that were scored on the same
    stories: float | None  # bits per byte on the built-in stories
    caveat: str  # why the figures cannot be set beside others


def key_milliseconds(reader: Reader, text: str) -> float:
    """From a key to ten candidates: the median over a sentence of the text, typed afresh."""
    fresh, times = Reader(reader.bundle), []
    for end in range(100, 160):
        start = time.perf_counter()
        next_words(fresh, text[:end], quick=True)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def file_bytes(reader: Reader) -> int:
    files = store.find(reader.bundle.name).glob("*.safetensors")
    return sum(f.stat().st_size for f in files if f.name.startswith(("weights", "model")))


def measure(reader: Reader, language: str) -> Entry:
    bundle, history = reader.bundle, reader.bundle.card.history
    text = BUILTINS[f"stories-{language}"].load()
    found = score(Reader(bundle), text)
    read_them = any(
        s.get("path") == f"{PREFIX}stories-{language}" for s in history.recipe.get("sources", [])
    )
    return Entry(
        name=bundle.name,
        family=bundle.card.family,
        parameters=bundle.card.parameters,
        active_parameters=bundle.card.active_parameters,
        training_tokens=history.tokens or None,
        file_bytes=file_bytes(reader),
        milliseconds=key_milliseconds(reader, text),
        held_out=history.score.bits_per_byte if history.score else None,
        held_out_text=history.text_digest,
        stories=found.bits_per_byte,
        caveat=_("was trained on the stories") if read_them else bundle.card.caveat(found.unknown),
    )


def verdict(entries: Sequence[Entry]) -> str:
    """Who wins, on a text that is new to all of them."""
    honest = [entry for entry in entries if entry.caveat != _("sees the answer")]
    if len({entry.held_out_text for entry in honest}) == 1 and all(e.held_out for e in honest):
        scores, where = {entry: entry.held_out for entry in honest}, _("their shared held-out text")
    else:
        scores, where = {e: e.stories for e in honest if not e.caveat}, _("the built-in stories")
    ranked = sorted((bits, entry.name, entry.family) for entry, bits in scores.items() if bits)
    if len(ranked) < 2:
        return _("There are not two models that can be compared.")
    (bits, name, family), (second, other, _family) = ranked[:2]
    winner = _("The N-gram ({name})", name=name) if family == "ngram" else name
    return _(
        "{winner} wins on {where}: {bits:.3f} bits per byte, against {second:.3f} for {other}.",
        winner=winner,
        where=where,
        bits=bits,
        second=second,
        other=other,
    )
