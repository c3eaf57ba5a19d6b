"""The Train page's form: a row a setting, with the chosen one's help beside it."""

from lmcore.language import _, later
from lmcore.models.registry import FAMILIES
from lmcore.models.settings import label
from lmcore.text.builtin import builtin_at
from lmcore.training.recipe import Source
from lmplay.drawing.lines import Line, Span, beside, left, window, wrap
from lmplay.pages.train.form import MORE, Form, Row

LABELS = {
    "text": later("text"),
    "family": later("family"),
    "seconds": later("seconds"),
    "base": later("start from"),
    "tokenizer": later("tokenizer"),
    "cut": later("read as"),
    "name": later("name"),
    "more": later("more"),
}


def draw_form(form: Form, width: int, height: int, focused: bool) -> list[Line]:
    caption = [(_("Train a model of your own, here and now"), "bold")]
    rows, chosen, list_width = form.rows(), form.row, min(46, width)
    lines: list[Line] = []
    for row in rows:
        here, (value, style) = focused and row == chosen, _value(form, row)
        name = left(_(LABELS.get(row.name) or label(row.name)), 14, "bold" if here else "dim")
        marked = f"◂ {value} ▸" if row.offered else f"  {value} ⏎"
        lines += [[]] * (row == MORE)
        lines.append([*name, (marked, "bold reverse") if here else (f"  {value}", style)])
    shown = window(len(lines), rows.index(chosen) + 1, height - 2)
    if shown.stop < len(lines):
        lines[shown.stop - 1] = [(_("↓ more"), "dim")]
    lines, side = lines[shown.start : shown.stop], min(60, width - list_width - 3)
    if side < 12:
        return [caption, [], *lines]
    advice = _("Whatever is on auto is chosen from the time, the text and this machine's speed.")
    about = [*wrap(_(chosen.help), side), [], *wrap(advice, side, "dim"), []]
    about += wrap(_("Press s to start."), side, "accent")
    return [caption, [], *beside([(lines, list_width), (about, side)], gap=3)]


def _value(form: Form, row: Row) -> Span:
    name, value = row.name, form.values.get(row.name)
    if row == MORE:
        hidden = len(form.settings()) + 1 - len(form.rows())
        return _("hide them") if form.unfolded else _("{count} settings…", count=hidden), "accent"
    if name == "text":
        return " + ".join(map(_title, form.sources)), ""
    if name == "family":
        return _(FAMILIES[form.values[name]].title), f"bold {value}"
    if value is None:
        unset = {"task": _(form.task), "base": _("scratch"), "preset": _("none")}.get(
            name, _("auto")
        )
        if (kept := form.value(name)) is not None:
            unset = _("{size}, as before", size=kept)
        return form.name() if name == "name" else unset, "dim"
    if isinstance(value, bool):
        return _("on") if value else _("off"), ""
    if isinstance(value, str) and value in row.offered:
        return _(value), ""
    return f"{value:g}" if isinstance(value, float) else str(value), ""


def _title(source: Source) -> str:
    if builtin := builtin_at(source.path):
        return _(builtin.title)
    if source.text:
        return _("{title} ({count:,} characters)", title=source.label, count=len(source.text))
    return source.label
