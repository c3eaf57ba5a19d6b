"""Models side by side: what each cost, and how good it is."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from lmcore import store
from lmcore.evaluation.scoring import score
from lmcore.inference.candidates import next_words
from lmcore.inference.reader import Reader
from lmcore.language import _
from lmcore.text.builtin import PREFIX, stories_in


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
    stories: float | None  # bits per byte on the built-in stories in its language
    caveat: str  # why the figures cannot be set beside others
    sees_the_answer: bool = False
    language: str = "en"


def key_milliseconds(reader: Reader) -> float:
    """From a key to ten candidates: the median over a sentence of the stories, typed afresh."""
    text = stories_in(reader.bundle.tokenizer.language)
    fresh, times = Reader(reader.bundle), []
    for end in range(100, 160):
        start = time.perf_counter()
        next_words(fresh, text[:end], quick=True)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def file_bytes(reader: Reader) -> int:
    files = store.find(reader.bundle.name).glob("*.safetensors")
    return sum(f.stat().st_size for f in files if f.name.startswith(("weights", "model")))


def measure(reader: Reader) -> Entry:
    bundle, card, history = reader.bundle, reader.bundle.card, reader.bundle.card.history
    reader.require("next-token")
    language = bundle.tokenizer.language
    text = stories_in(language)
    found = score(Reader(bundle), text, with_end=False)  # not every model predicts an end
    read_them = f"{PREFIX}stories-{language}" in history.sources and not card.sees_the_answer
    return Entry(
        name=bundle.name,
        family=card.family,
        parameters=card.parameters,
        active_parameters=card.active_parameters,
        training_tokens=history.tokens or None,
        file_bytes=file_bytes(reader),
        milliseconds=key_milliseconds(reader),
        held_out=history.score.bits_per_byte if history.score else None,
        held_out_text=history.text_digest,
        stories=found.bits_per_byte,
        caveat=_("was trained on the stories") if read_them else card.caveat(found.unknown),
        sees_the_answer=card.sees_the_answer,
        language=language,
    )


def verdict(entries: Sequence[Entry]) -> str:
    """Who wins, on a text that is new to all of them. Each language has its own winner."""
    honest = [entry for entry in entries if not entry.sees_the_answer]
    languages = dict.fromkeys(entry.language for entry in honest)
    found = [_winner([e for e in honest if e.language == language]) for language in languages]
    return " ".join(filter(None, found)) or _("There are not two models that can be compared.")


def _winner(honest: Sequence[Entry]) -> str:
    if len({entry.held_out_text for entry in honest}) == 1 and all(e.held_out for e in honest):
        scores, where = {entry: entry.held_out for entry in honest}, _("their shared held-out text")
    else:
        scores, where = {e: e.stories for e in honest if not e.caveat}, _("the built-in stories")
    ranked = sorted((bits, entry.name, entry.family) for entry, bits in scores.items() if bits)
    if len(ranked) < 2:
        return ""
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
