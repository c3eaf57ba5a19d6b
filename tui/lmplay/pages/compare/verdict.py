"""What the columns say, in one sentence."""

from lmcore.language import _
from lmcore.text.percent import percent
from lmplay.drawing.column import Column
from lmplay.drawing.plain import listed, plural


def verdict(columns: list[Column], has_gap: bool, task: str) -> str:
    """Of the models whose task is that of the current one. At a gap, an encoder speaks first."""
    columns = [column for column in columns if column.candidates]
    causal = [column for column in columns if column.task == "next-token"]
    encoders = [column for column in columns if column.task == "fill"]
    if task in ("classify", "vectors"):
        columns = [column for column in columns if column.task == task]
        if task == "classify" or not (columns and (first := columns[0].prediction)):
            return _agreement(columns)
        names = {"word": first.seen, "nearest": first.candidates[0].word}
        return _("The word nearest to “{word}” is “{nearest}”.", **names)
    if has_gap and encoders and causal:
        names = {"word": encoders[0].candidates[0].word, "model": encoders[0].heading.title}
        others = dict.fromkeys(f"“{column.candidates[0].word}”" for column in causal)
        return _(
            "{model} sees both sides of the gap, and says “{word}”. "
            "The others see only its left, and say {others}.",
            **names,
            others=listed(list(others)),
        )
    return _agreement(causal + encoders)


def _agreement(columns: list[Column]) -> str:
    by_word: dict[str, list[Column]] = {}
    for column in columns:
        for best in column.candidates[:1]:
            word = f"“{best.word}”" if best.word != "</s>" else _("the end")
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
    if surest.task == "classify":
        message = _("{model} calls it {word}, at {chance}.")
    elif len(sharing) > 1:
        message = _("They all expect {word}. {model} is the surest, at {chance}.")
    chance = percent(surest.candidates[0].probability)
    return message.format(model=surest.heading.title, word=word, chance=chance)
