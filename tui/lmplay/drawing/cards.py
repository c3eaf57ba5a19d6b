"""A model's card in words."""

from typing import TYPE_CHECKING

from msgspec.structs import asdict

from lmcore.card import Card, Score
from lmcore.guests import UNOPENED
from lmcore.language import _, later
from lmcore.models.registry import FAMILIES, family_of
from lmcore.models.settings import label
from lmplay.drawing.plain import count, plural

if TYPE_CHECKING:
    from lmcore.evaluation.scoreboard import Entry
    from lmcore.training.events import Started


# One message, since a lone word such as "key" means something else in another place.
BOARD_HEADING = later("total|active|trained|file|key|held out|stories")
BOARD_HEADINGS = BOARD_HEADING.split("|")


def board_row(entry: Entry) -> list[str]:
    return [
        count(entry.parameters),
        count(entry.active_parameters),
        count(entry.training_tokens) if entry.training_tokens else "",
        f"{count(entry.file_bytes)}B",
        f"{entry.milliseconds:.0f} ms",
        *(f"{bits:.3f}" if bits else "" for bits in (entry.held_out, entry.stories)),
    ]


def describe_start(run: Started) -> str:
    family, config = FAMILIES[run.family], run.config
    parameters = count(run.parameters)
    if family.neural:
        size = plural(
            config.layers,
            "{parameters} parameters, {count:,} layer of {width}",
            "{parameters} parameters, {count:,} layers of {width}",
            parameters=parameters,
            width=config.width,
        )
    else:
        size = _(
            "{count} N-grams up to order {order}, {smoothing}",
            count=parameters,
            order=config.order,
            smoothing=_(config.smoothing),
        )
    return _(
        "{family}, {size}, V = {vocabulary:,}, on {hardware}",
        family=family.title,
        size=size,
        vocabulary=config.vocabulary - 1,
        hardware=run.hardware,
    )


def describe_score(score: Score) -> str:
    if score.loss is None or score.bits_per_byte is None:
        return _("infinite loss")
    return _(
        "{loss:.3f} nats a token, {bits:.3f} bits per byte",
        loss=score.loss,
        bits=score.bits_per_byte,
    )


def _setting(name: str, value: object) -> str:
    if isinstance(value, bool):
        value = later("true") if value else later("false")
    return _(label(name)).replace(" ", "-") + " " + _(str(value))


def describe(card: Card) -> list[tuple[str, str]]:
    if card is UNOPENED:
        return [(_("family"), _("A guest from Hugging Face. The scoreboard (b) measures it."))]
    family, history, config = family_of(card.family), card.history, card.config
    imported = history.recipe.get("imported")
    values = asdict(config)
    settings = [_setting(n, values[n]) for n, s in family.settings.items() if s.applies(values)]
    size = (
        _("{count:,} parameters", count=card.parameters)
        if family.neural
        else _("{count:,} N-grams", count=card.parameters)
    )
    if card.active_parameters < card.parameters:
        size = _("{size}, {count:,} active", size=size, count=card.active_parameters)
    facts = [
        (_("family"), family.title + ": " + _(", ").join(settings)),
        (_("size"), size),
        (
            _("tokenizer"),
            _(
                "{tokenizer}, reading {cut}; V = {vocabulary:,} tokens can come next, with </s> "
                "and <unk>",
                tokenizer=_(card.tokenizer),
                cut=_(card.cut),
                vocabulary=config.vocabulary - 1,
            ),
        ),
    ]
    if imported:
        facts.append((_("imported"), _("{file}, which has no counts", file=imported)))
    if history.steps:
        sources = ", ".join(history.sources)
        effort = plural(
            history.steps,
            "{tokens} tokens in {count:,} step, {seconds:,.1f} s on {hardware}",
            "{tokens} tokens in {count:,} steps, {seconds:,.1f} s on {hardware}",
            tokens=count(history.tokens),
            seconds=history.train_seconds,
            hardware=history.hardware,
        )
        facts += [(_("text"), sources), (_("training"), effort)]
    facts += [(_("held out"), describe_score(history.score))] if history.score else []
    facts += [("", f"{name}: {describe_score(s)}") for name, s in history.source_scores.items()]
    return facts + [(_("note"), note) for note in history.notes] + list(card.about.items())
