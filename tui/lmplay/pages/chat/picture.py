"""A conversation's pictures: the answers, what the model is given, and a verification."""

from lmcore.inference.conversation import Said, Verification
from lmcore.language import _
from lmcore.text.percent import percent
from lmplay.drawing.lines import Line, Span, bar, flow, left, right, rule, window, wrap
from lmplay.drawing.plain import plural, quotable, token_label
from lmplay.drawing.theme import heat
from lmplay.pages.chat.queries import Prompt
from lmplay.state.chat import Chat, Speaker


def _paragraphs(spans: list[Span], width: int) -> list[Line]:
    """Wrapped, with a new line after each span that holds a line end."""
    lines: list[Line] = []
    start = 0
    for end in [*(n + 1 for n, (text, _style) in enumerate(spans) if "\n" in text), len(spans)]:
        for n, (line, _first) in enumerate(flow(spans[start:end], width)):
            lines += (
                [[(line[0][0].removeprefix(" " * bool(n)), line[0][1]), *line[1:]]] if line else []
            )
        start = end
    return lines


def draw_column(
    chat: Chat, speaker: Speaker, family: str, is_chosen: bool, width: int, height: int
) -> list[Line]:
    """The lines around the chosen token, or else the last. A likelier token is shaded more."""
    lines: list[Line] = []
    chosen = chat.chosen(speaker) if is_chosen else None
    for number, turn in enumerate(chat.turns):
        answer = turn.answer_of(speaker)
        lines += [[]] * bool(number) + wrap("› " + turn.question[:1000], width, "bold")
        spans: list[Span] = []
        for at, said in enumerate(answer.tokens):
            style = heat(family, said.probability) + " underline" * (said.probability < 0.01)
            text = "∎" if said.is_end else said.adds
            is_here = (number, at) == chosen
            spans.append((text or "◌" * is_here, "bold reverse" if is_here else style))
        lines += _paragraphs([*spans, *[("…", "dim")] * (not answer.done)], width)
        lines += wrap(answer.problem, width, "bad") if answer.problem else []
    marked = (n for n, line in enumerate(lines) if any(s == "bold reverse" for _text, s in line))
    return [lines[n] for n in window(len(lines), next(marked, len(lines)), height)]


def draw_alternatives(said: Said, row: int | None, family: str, width: int) -> list[Line]:
    word = _("the end of its turn") if said.is_end else f"“{quotable(said.adds)}”"
    told = _("It gave {word} {chance}. Its likeliest tokens here:")
    lines = [rule(told.format(word=word, chance=percent(said.probability)), width)]
    for number, (token, label, chance) in enumerate(said.likeliest):
        style = f"bold reverse {family}" if number == row else "bold" * (token == said.token)
        line = [*left(token_label(label), 16, style), *right(percent(chance), 5), (" ", "")]
        lines.append([*line, bar(chance, min(40, width - 23), family)])
    return lines


def draw_prompt(prompt: Prompt, width: int, height: int, scrolled: int) -> list[Line]:
    told = plural(
        len(prompt.pieces),
        "The model is given this one text, of {count:,} token, and simply continues it.",
        "The model is given this one text, of {count:,} tokens, and simply continues it.",
    )
    spans = [(label, "bold reverse accent" * special) for label, special in prompt.pieces]
    body = _paragraphs(spans, width)
    end = max(min(height - 3, len(body)), len(body) - scrolled)
    legend = _("A marked piece is one special token. ↵ is a line end.")
    return [[(told, "bold")], [(legend, "dim")], [], *body[max(0, end - height + 3) : end]]


def draw_verification(found: Verification, width: int, height: int, scrolled: int) -> list[Line]:
    def step(number: int, title: str, body: list[Line]) -> list[Line]:
        style = (
            "bold accent" if number == found.step else "bold" if number < found.step else "faint"
        )
        return [[(f"{number} {title}", style)], *([("  ", ""), *line] for line in body)]

    def text(words: str, style: str = "", most: int = 99) -> list[Line]:
        rows = wrap(" ".join(words.split()), width - 4, style) if words else []
        return (
            rows[:most]
            if len(rows) <= most
            else [*rows[: most - 1], [*rows[most - 1], (" …", "dim")]]
        )

    planned = [line for check in found.checks for line in text(check.question)] or text(
        found.plan, "", 3
    )
    if found.step > 2 and not found.checks:
        planned = text(_("It wrote no question, so the draft stands."), "dim")
    answered = [line for check in found.checks for line in text(check.answer, "", 2)]
    lines = step(1, _("The draft"), text(found.draft, "", 2 if height < 26 else 8))
    lines += step(2, _("It plans questions that would check the draft"), planned)
    lines += step(3, _("It answers each one without seeing the draft"), answered)
    lines += step(4, _("It answers again, from those answers"), text(found.revised))
    if found.step == 5:
        lines += text(_("This is no proof: a small model often confirms its own mistakes."), "dim")
    end = max(min(height, len(lines)), len(lines) - scrolled)
    return lines[max(0, end - height) : end]
