"""Tokens: how the text is cut, how a word was merged from its letters, and how others cut it."""

from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

from lmcore import store
from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.inference.words import words_of_tokens
from lmcore.language import _, later
from lmcore.text.gaps import filled
from lmcore.text.merges import Merged, merges
from lmcore.text.normal import nfc
from lmcore.text.tokenizer import UNKNOWN, inside_a_character
from lmplay.drawing.heading import heading_of, models_of
from lmplay.drawing.lines import Line, bar, cells, fit, flow, left, right, rule, window, wrap
from lmplay.drawing.plain import plural, quotable, token_label
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import ACROSS, DOWN, Action, Scene, View, clamp, says, working
from lmplay.state.session import languages_of

LAST = 600  # tokens of a long text that are shown
LONGEST_WORD = 24  # tokens


class Cut(NamedTuple):
    total: int  # of the whole text's tokens
    tokens: tuple[int, ...]  # the last of them
    labels: list[str]
    to_end: list[int]  # as in a `Trace`
    tokenizer: int  # a checksum

    def place(self, scene: Scene, to_end: int | None = None) -> int:
        """Unless one is chosen, the last token that is typed."""
        guessed = 0 if scene.trace.deciding else len((scene.trace.guess or "").encode())
        to_end = next(n for n in (to_end, scene.place.to_end, guessed) if n is not None)
        return max(0, sum(bytes_left >= to_end for bytes_left in self.to_end) - 1)

    def word_at(self, at: int) -> range:
        word = next(places for places in words_of_tokens(self.labels) if at in places)
        return word[max(0, at - word.start - LONGEST_WORD + 1) :][:LONGEST_WORD]


class CutText(Query[Cut], frozen=True):
    text: str

    def answer(self, reader: Reader) -> Cut:
        # A space at the end is the front of a token that is still to come.
        tokenizer, text = reader.bundle.tokenizer, nfc(self.text).removesuffix(" ")
        whole = tokenizer.encode_typed(text)
        sizes = [len(tokenizer.pieces[token]) or 1 for token in whole[-LAST:]]
        to_end = list(accumulate(sizes[:0:-1], initial=int(self.text.endswith(" "))))[::-1]
        checksum = crc32(b"\0".join(tokenizer.pieces))
        return Cut(len(whole), whole[-LAST:], tokenizer.labels(whole[-LAST:]), to_end, checksum)


class Merges(Query[list[Merged]], frozen=True):
    tokens: tuple[int, ...]

    def answer(self, reader: Reader) -> list[Merged]:
        return list(merges(reader.bundle.tokenizer, self.tokens))


def _text(scene: Scene) -> str:
    if scene.trace.task == "fill":
        return filled(scene.trace.text, scene.trace.labels[-1])
    return scene.trace.text + ("" if scene.trace.classes else scene.trace.guess or "")


def _cut(scene: Scene, model: str = "") -> Cut | None:
    return scene.ask(CutText(_text(scene)), model)


def _merges(scene: Scene, cut: Cut) -> list[Merged]:
    word = cut.word_at(cut.place(scene))
    return scene.ask(Merges(cut.tokens[word.start : word.stop])) or []


def _others(scene: Scene) -> dict[str, Cut]:
    """By title: the shipped models of each language, and any other tokenizer on show."""
    titles = {f"{code}/ngram": models_of([code]) for code in store.languages()}
    titles |= {name: heading_of(name).title for name in scene.models if not languages_of([name])}
    found: dict[int, tuple[str, Cut]] = {}
    for name, title in titles.items():
        with suppress(LmError):  # Compare says why a model cannot be opened
            if cut := _cut(scene, name):
                found.setdefault(cut.tokenizer, (title, cut))
    return dict(found.values())


def _lesson(scene: Scene, tokens: tuple[int, ...]) -> str:
    """What this word's tokens teach."""
    tokenizer, count = scene.trace.tokenizer, len(tokens)
    word = quotable(tokenizer.decode(tokens))
    if UNKNOWN in tokens:
        return _("The model never learned this, so it reads only <unk>, for “unknown”.")
    if any(inside_a_character(tokenizer.pieces[token]) for token in tokens):
        message = _(
            "“{word}” is too rare to have a token, so it is spelled in bytes: {count} tokens."
        )
    elif count == 1:
        message = _("“{word}” has a token of its own, so the model reads it as one number.")
    elif word.isdecimal():
        message = _(
            "The number {word} is {count} tokens. It is cut like any other text, "
            "and the model is never told how large it is."
        )
    elif count < len(word):
        message = _(
            "“{word}” is {count} tokens, not {letters} letters. The model gets the tokens' "
            "numbers only, which is why counting letters is hard for it."
        )
    else:
        message = _("“{word}” is {count} tokens: the model reads it a character at a time.")
    return message.format(word=word, count=count, letters=len(word))


def _pieces(labels: list[str], marked: int | None, style: str) -> Line:
    line: Line = []
    for at, label in enumerate(labels):
        line += [(token_label(label), style if at == marked else "on:panel"), (" ", "")]
    return line


class Tokens(View):
    title, general = later("Tokens"), True
    keys = {"↑↓": later("merge")}

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (cut := _cut(scene)):
            return working()
        if not cut.tokens:
            return wrap(_("Type a text to see its tokens. Try “strawberry”, or “龘”."), width)
        at, gap = cut.place(scene), list[Line]([[]] * (height >= 24))
        word, token, own_id = cut.word_at(at), cut.tokens[at], scene.trace.tokenizer.own_id
        lines = [*gap, *says(_lesson(scene, cut.tokens[word.start : word.stop]), width), *gap]
        lines += self.with_ids(scene, cut, at, width, 1 if height < 24 else 3)
        spelled = scene.trace.tokenizer.pieces[token].hex(" ").upper()
        told = _("“{token}” is token {id}. In a file, it is the bytes {bytes}.")
        told = told if spelled else _("“{token}” is token {id}.")
        lines += [
            [
                (
                    told.format(token=token_label(cut.labels[at]), id=own_id(token), bytes=spelled),
                    "dim",
                )
            ]
        ]
        below = [*gap, *self.compared(scene, cut.to_end[at], width)]
        rows = height - len(lines) - len(below) - len(gap)
        return [*lines, *gap, *self.merged(scene, _merges(scene, cut), width, rows), *below]

    def with_ids(self, scene: Scene, cut: Cut, at: int, width: int, rows: int) -> list[Line]:
        labels = [*map(token_label, cut.labels)]
        ids = [str(scene.trace.tokenizer.own_id(token)) for token in cut.tokens]
        wide = [max(cells(label), len(number)) for label, number in zip(labels, ids, strict=True)]
        flowed, lines = flow(((" " * (size + 1), "") for size in wide), width), list[Line]()
        for row in window(len(flowed), sum(first <= at for _line, first in flowed) - 1, rows):
            line, first = flowed[row]
            above, below = list[tuple[str, str]](), list[tuple[str, str]]()
            for n in range(first, first + len(line)):
                style = f"bold reverse {scene.family}" if n == at else "on:panel"
                above += [*left(labels[n], wide[n], style), (" ", "")]
                below += left(ids[n], wide[n] + 1, "bold" if n == at else "dim")
            lines += [above, below]
        return lines

    def merged(self, scene: Scene, steps: list[Merged], width: int, height: int) -> list[Line]:
        """The merges so far, the newest last."""
        if len(steps) < 2:
            return [rule(_("No merge was needed"), width)] * len(steps)
        tokenizer, done = scene.trace.tokenizer, scene.row(len(steps))
        title = _("Built by merging common pairs: {done} of {all}", done=done, all=len(steps) - 1)
        wide, lines = min(width - 24, 2 * cells("".join(tokenizer.labels(steps[0].tokens))) + 2), []
        for last, step in zip([steps[0], *steps], steps[: done + 1], strict=False):
            told = _("one by one")
            if step.new is not None:
                a, b = map(token_label, tokenizer.labels(last.tokens)[step.new : step.new + 2])
                told = _(
                    "{a} + {b} is token {id}", a=a, b=b, id=tokenizer.own_id(step.tokens[step.new])
                )
            line = _pieces(tokenizer.labels(step.tokens), step.new, f"bold reverse {scene.family}")
            lines.append([*fit(line, wide - 1), (" " + told, "dim")])
        lines += [[(_("↓ makes the next merge"), "accent")]] * (done < len(steps) - 1)
        return [rule(title, width), *lines[-max(1, height - 1) :]]

    def compared(self, scene: Scene, to_end: int, width: int) -> list[Line]:
        text, others = nfc(_text(scene)).removesuffix(" "), _others(scene)
        sizes = {"characters": len(text), "bytes": len(text.encode())}
        title = _(
            "The same {characters:,} characters ({bytes:,} bytes), cut by each tokenizer", **sizes
        )
        lines, most = [rule(title, width)], max([1, *(cut.total for cut in others.values())])
        for name, cut in others.items():
            word = cut.word_at(cut.place(scene, to_end))
            line = left(name, 16) + right(
                plural(cut.total, "{count:,} token", "{count:,} tokens"), 13
            )
            line += [(" ", ""), bar(cut.total / most, width // 8, "dim"), (" ", "")]
            lines.append(line + _pieces(cut.labels[word.start : word.stop], None, ""))
        return lines

    def values(self, scene: Scene) -> object:
        if not (cut := _cut(scene)) or not cut.tokens:
            return None
        ids = [*map(scene.trace.tokenizer.own_id, cut.tokens)]
        steps = [scene.trace.tokenizer.labels(step.tokens) for step in _merges(scene, cut)]
        return {"count": cut.total, "ids": ids, "labels": cut.labels, "merges": steps}

    def press(self, scene: Scene, key: str) -> Action:
        if not (cut := _cut(scene)) or not cut.tokens:
            return None
        if key in DOWN:
            return scene.next_row(DOWN[key], len(_merges(scene, cut)))
        if key in ACROSS:
            at = clamp(cut.place(scene) + ACROSS[key], len(cut.tokens))
            return scene.moved(to_end=cut.to_end[at], item=0)
        return None
