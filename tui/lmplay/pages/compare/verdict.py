"""What the columns say, in one sentence."""

from lmcore.language import _
from lmcore.text.percent import percent
from lmplay.drawing.column import Column
from lmplay.drawing.plain import listed, plural


def verdict(columns: list[Column]) -> str:
    by_word: dict[str, list[Column]] = {}
    for column in columns:
        for best in column.candidates[:1]:
            word = f"“{best.word}”" if best.adds else _("the end")
            by_word.setdefault(word, []).append(column)
    if not by_word:
        return _("The next word, and how likely each model finds it")
    if len(by_word) > 1:
        views = [
            plural(
                len(sharing),
                "{models} says {word}",
                "{models} say {word}",
                word=word,
                models=listed([c.heading.title for c in sharing]),
            )
            for word, sharing in by_word.items()
        ]
        return _("{views}.", views=_("; ").join(views))
    ((word, sharing),) = by_word.items()
    surest = max(sharing, key=lambda column: column.candidates[0].probability)
    message = _("{model} expects {word}, at {chance}.")
    if len(sharing) > 1:
        message = _("They all expect {word}. {model} is the surest, at {chance}.")
    chance = percent(surest.candidates[0].probability)
    return message.format(model=surest.heading.title, word=word, chance=chance)
