"""A classifier's labels for a text."""

from dataclasses import dataclass
from typing import cast

from lmcore.inference.candidates import Candidate, Prediction, likeliest
from lmcore.inference.healing import checked_prompt
from lmcore.inference.reader import Reader
from lmcore.models.protocol import Classifier


@dataclass(frozen=True)
class Label:
    label: str
    probability: float


def classify(reader: Reader, text: str) -> list[Label]:
    """Every label, the likeliest first."""
    reader.require("classify")
    tokens, labels = reader.bundle.whole_tokens(checked_prompt(text)), reader.bundle.card.labels
    (chances,) = cast(Classifier, reader.model).classify([tokens], reader.tap)
    return [Label(labels[n], float(chances[n])) for n in likeliest(chances + 1e-30, len(labels))]


def labels_column(reader: Reader, text: str, top: int) -> Prediction:
    """A label adds nothing to the text."""
    labels = tuple(
        Candidate(one.label, "", one.probability) for one in classify(reader, text)[:top]
    )
    bundle = reader.bundle
    if bundle.card.config.patch:
        return Prediction(labels, "", 0, 0, "classify")
    total = len(bundle.tokenizer.encode_typed(text))
    frame = len(bundle.tokenizer.framed((), bundle.card.config.context))
    read = len(bundle.whole_tokens(text)) - frame
    return Prediction(labels, text if read == total else "", read, total, "classify")
