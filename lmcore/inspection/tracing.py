"""Making a trace: running a model once on a text, with its tap on."""

from itertools import accumulate
from typing import cast

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.candidates import next_tokens
from lmcore.inference.gaps import gap_tokens, token_for, window_around
from lmcore.inference.healing import HealedPrompt, checked_prompt
from lmcore.inference.reader import Reader
from lmcore.inference.words import unfinished_word
from lmcore.inspection.trace import Trace
from lmcore.language import later
from lmcore.models.ngram.model import Ngram
from lmcore.models.protocol import Classifier, Floats, HasVectors, TokenIds
from lmcore.models.tap import OFF, Tap
from lmcore.text.gaps import MASK, around_gaps
from lmcore.text.normal import nfc
from lmcore.text.pictures import PixelTokenizer
from lmcore.text.tokenizer import END, GAP, START, shared_length

MORE_THAN_A_TOKEN = later("“{word}” is more than one token, and a gap holds one")
LEAST_SHOWN = 128  # tokens of an N-gram's text, though it sees fewer at each place


def likeliest_spelling(reader: Reader, text: str, guess: str) -> str:
    """A character or a mark may come as the start of a longer token, as 学 does in 学生."""
    is_whole = unfinished_word(guess) or reader.bundle.card.task != "next-token"
    tokens = () if is_whole else next_tokens(reader.edited(()), text, 50).candidates
    return next((token.adds for token in tokens if token.adds.startswith(guess)), guess)


def trace(reader: Reader, text: str, guess: str | None = None) -> Trace:
    """`guess` is what a candidate adds: "" for the end of the text, None for the top token.

    For an encoder it is the word in the first gap, and for a classifier a label.
    """
    make = _next_token if reader.bundle.card.task == "next-token" else _whole_text
    return make(reader, checked_prompt(text), guess and nfc(guess))


def _next_token(reader: Reader, text: str, guess: str | None) -> Trace:
    """The guess may take in the end of the text, which is then cut into tokens in a new way."""
    bundle, tokenizer = reader.bundle, reader.bundle.tokenizer
    if guess is None:
        prompt = HealedPrompt(reader.edited(()), text)
        step = prompt.step(int(prompt.chances.argmax()))
        read, last = prompt.context + step.tokens[:-1], step.token
        guess_at, new_bytes = len(read) - 1, len(step.adds)
    elif guess and len(whole := bundle.prompt_tokens(nfc(text + guess))) > 1:
        shared = shared_length(bundle.prompt_tokens(text), whole)
        read, last, guess_at, new_bytes = whole[:-1], whole[-1], min(shared, len(whole) - 1) - 1, 0
    else:
        read, last = bundle.prompt_tokens(text), END
        guess_at, new_bytes = len(read) - 1, 0

    # An N-gram's window is a few tokens and slides, so a longer stretch of its text is shown.
    slides = isinstance(reader.model, Ngram)
    start = max(0, len(read) - LEAST_SHOWN) if slides else reader.model.window_start(len(read))
    state = reader.model.advance(read[:start], None) if slides else None
    window, tap = np.array([read[start:]]), reader.recording()
    probabilities = np.exp(reader.model.predict(window, state, tap)[0][0])
    unedited = None
    if reader.edits:
        state = bundle.model.advance(read[:start], None) if slides else None
        unedited = np.exp(bundle.model.predict(window, state)[0][0])

    tokens = (*read[start:], last)
    sizes = [len(tokenizer.pieces[token]) or 1 for token in tokens[1:]]
    if not guess:  # the likeliest token differs between models, so only what is typed of it counts
        sizes[-1] = len(tokenizer.pieces[last]) - new_bytes
    return Trace(
        text=text,
        guess=guess,
        tokenizer=tokenizer.vocabulary,
        config=reader.model.config,
        tokens=tokens,
        labels=tokenizer.labels((*read, last)[max(0, start - 3) :])[min(3, start) :],
        earlier=read[:start],
        sites={name: site.array() for name, site in tap.sites.items()},
        probabilities=probabilities,
        unedited=unedited,
        to_end=list(accumulate(reversed(sizes)))[::-1],
        guess_at=max(0, guess_at - start),
    )


def _whole_text(reader: Reader, text: str, guess: str | None) -> Trace:
    bundle, card, tokenizer = reader.bundle, reader.bundle.card, reader.bundle.tokenizer
    earlier: TokenIds = ()
    if card.task == "fill":
        whole = gap_tokens(tokenizer, text)
        first, read = window_around(reader, whole, whole.index(GAP))
        earlier = tuple(whole[:first])
    else:
        read = bundle.whole_tokens(text) if card.labels else ()

    def chances(tap: Tap) -> Floats:
        if card.task == "fill":
            return np.exp(cast(HasVectors, reader.model).last(np.array([read]), tap)[0])
        return (
            cast(Classifier, reader.model).classify([read], tap)[0] if card.labels else np.ones(1)
        )

    has_tokens = isinstance(reader.model, HasVectors) and not card.config.patch
    now = chances(tap := reader.recording() if has_tokens else reader.tap)
    unedited = chances(OFF) if reader.edits else None
    best = int((now if unedited is None else unedited).argmax())
    if (target := _output_named(reader, text, guess) if guess else best) is None:
        problem = later("{name} has no label “{word}”") if card.labels else MORE_THAN_A_TOKEN
        raise LmError(problem, name=bundle.name, word=guess)
    sites = {name: site.array() for name, site in tap.sites.items()}
    if isinstance(tokenizer, PixelTokenizer):
        sites = {"pixels": tokenizer.pixels(text)}
    shown = read if has_tokens else (START,)
    labels = tokenizer.labels(shown)
    if card.task == "fill":
        spaced = (" " * before.endswith(" ") + MASK for before in around_gaps(text))
        labels = [next(spaced) if t == GAP else one for t, one in zip(shown, labels, strict=True)]
        deciding: TokenIds = (shown.index(GAP),)
    else:  # BERT's head reads its first token, and ours the mean of all
        deciding = (0,) if tokenizer.shift else tuple(range(len(shown)))
    # ImageNet's labels are lists of synonyms, too long for a line.
    classes = tuple(one.partition(",")[0] if card.config.patch else one for one in card.labels)
    sizes = [len(label.encode()) for label in labels[1:]]
    return Trace(
        text=text,
        guess=guess,
        tokenizer=tokenizer.vocabulary,
        config=reader.model.config,
        tokens=(*shown, target),
        labels=[*labels, classes[target] if classes else tokenizer.label(target)],
        earlier=earlier,
        sites=sites,
        probabilities=np.broadcast_to(now, (len(shown), len(now))),
        unedited=None if unedited is None else np.broadcast_to(unedited, (len(shown), len(now))),
        to_end=list(accumulate(reversed(sizes), initial=0))[::-1],
        guess_at=deciding[-1],
        task=card.task,
        deciding=deciding,
        classes=classes,
    )


def _output_named(reader: Reader, text: str, guess: str) -> int | None:
    card = reader.bundle.card
    if card.task == "fill":
        return token_for(reader, text, guess)
    return card.labels.index(guess.strip()) if guess.strip() in card.labels else None


def can_guess(reader: Reader, text: str, guess: str) -> bool:
    """Whether it is one of a classifier's labels, or one token of an encoder's."""
    return _output_named(reader, text, guess) is not None
