"""A model's card in words."""

from msgspec.structs import asdict

from lmcore.card import Card, Score
from lmcore.guests import UNOPENED
from lmcore.language import _, later
from lmcore.models.registry import FAMILIES, family_of
from lmcore.models.settings import label
from lmcore.text.percent import percent
from lmplay.drawing.plain import count, plural
lazy from lmcore.evaluation.scoreboard import Entry
lazy from lmcore.training.events import Report, Started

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
    elif "counts" not in family.parts:
        size = _("{count} parameters", count=parameters)
    else:
        counts = later("{count} N-grams up to order {order}, {smoothing}")
        size = _(counts, count=parameters, order=config.order, smoothing=_(config.smoothing))
    return _(
        "{family}, {size}, V = {vocabulary:,}, on {hardware}",
        family=_(family.title),
        size=size,
        vocabulary=config.vocabulary - 1,
        hardware=run.hardware,
    )


def describe_score(score: Score) -> str:
    loss, bits = score.loss, score.bits_per_byte
    if loss is None or bits is None:
        return _("infinite loss")
    return _("{loss:.3f} nats a token, {bits:.3f} bits per byte", loss=loss, bits=bits)


def _setting(name: str, value: object) -> str:
    if isinstance(value, bool):
        value = later("true") if value else later("false")
    return _(label(name)).replace(" ", "-") + " " + _(str(value))


def describe(card: Card) -> list[tuple[str, str]]:
    if card is UNOPENED:
        return [(_("family"), _("A guest from Hugging Face. The scoreboard (b) measures it."))]
    family, history, config = family_of(card.family), card.history, card.config
    values = asdict(config)
    imported = history.recipe.get("imported")  # its file does not say how it was smoothed
    names = [n for n, s in family.settings.items() if s.applies(values)][: 1 if imported else None]
    settings = [_setting(name, values[name]) for name in names]
    counted = (
        later("{count:,} N-grams") if "counts" in family.parts else later("{count:,} parameters")
    )
    size = _(counted, count=card.parameters)
    if card.active_parameters < card.parameters:
        size = _("{size}, {count:,} active", size=size, count=card.active_parameters)
    tokenizer = _(
        "{tokenizer}, reading {cut}; V = {vocabulary:,} tokens can come next, with </s> and <unk>",
        tokenizer=_(card.tokenizer),
        cut=_(card.cut),
        vocabulary=config.vocabulary - 1,
    )
    kind = _(family.title) + ": " + _(", ").join(settings)
    facts = [(_("family"), kind), (_("size"), size), (_("tokenizer"), tokenizer)]
    if card.task != "next-token":
        facts[-1] = _("tokenizer"), f"{_(card.tokenizer)}; V = {config.vocabulary:,}"
    facts += [(_("labels"), _(", ").join(card.labels))] * bool(card.labels)
    if history.confusion:
        share = percent(Report.of(card.labels, history.confusion, []).accuracy)
        facts.append((_("held out"), _("{share} right", share=share)))
    if imported:
        lacking = _("{file}, which has no counts", file=imported)
        facts.append((_("imported"), lacking if "counts" in family.parts else str(imported)))
    if history.steps:
        effort = plural(
            history.steps,
            "{tokens} tokens in {count:,} step, {seconds:,.1f} s on {hardware}",
            "{tokens} tokens in {count:,} steps, {seconds:,.1f} s on {hardware}",
            tokens=count(history.tokens),
            seconds=history.train_seconds,
            hardware=history.hardware,
        )
        facts += [(_("text"), ", ".join(history.sources)), (_("training"), effort)]
    facts += [(_("held out"), describe_score(history.score))] if history.score else []
    facts += [("", f"{name}: {describe_score(s)}") for name, s in history.source_scores.items()]
    return facts + [(_("note"), note) for note in history.notes] + list(card.about.items())
