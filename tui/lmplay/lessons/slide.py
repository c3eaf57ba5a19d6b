"""A step as a slide: where we are, its title, what it says, and what to try."""

from lmcore.guests import PREFIX
from lmcore.guests.catalogue import CATALOGUE
from lmcore.language import _
from lmplay.drawing.lines import Line, wrap
from lmplay.lessons.guide import Guide
from lmplay.lessons.lesson import Step
from lmplay.lessons.measure import in_language

MOST_DOTS = 12
WIDEST = 110  # cells, since longer lines are hard to read


def draw_place(guide: Guide) -> Line:
    """For the top line, in place of the tabs."""
    if not (lesson := guide.lesson):
        return []
    here, count = guide.number + 1, len(lesson.steps)
    dots = [("●" * here, "accent"), ("○" * (count - here) + " ", "dim")] * (count <= MOST_DOTS)
    return [(in_language(lesson.title) + "  ", "dim"), *dots, (f"{here}/{count}", "dim")]


def draw_slide(guide: Guide, width: int) -> list[Line]:
    if not (step := guide.step):
        return []
    width = min(width, WIDEST)
    problems = guide.problems()  # this also asks for the figures, while a question is answered
    if guide.is_asking:  # even the title could give the answer away
        return [[(_("Guess first"), "bold accent")]]
    lines = wrap(guide.filled(step.title), width, "bold accent") if step.title else []
    if guide.missing:
        return lines + wrap(needs(guide.missing), width)
    lines += wrap(guide.filled(step.say), width) + _verdict(guide, step, width)
    if step.do:
        mark, style = ("✓ ", "good") if guide.is_done() else ("▸ ", "accent")
        lines += wrap(mark + guide.filled(step.do), width, style)
    return lines + [[(problem, "bad")] for problem in problems[:1]]


def needs(guests: list[str]) -> str:
    names = _(", ").join(name.removeprefix(PREFIX).rpartition("/")[2] for name in guests)
    if all(name in CATALOGUE for name in guests):
        names += f" ({sum(CATALOGUE[name].megabytes for name in guests):,} MB)"
    return _("This step needs a download: {names}. The other steps work without it.", names=names)


def _verdict(guide: Guide, step: Step, width: int) -> list[Line]:
    if not (step.ask and (answer := guide.answer)):
        return []
    question, right = step.ask.question, guide.right_answer()
    said = _("You said: {answer}", answer=question.spelled(answer))
    if right and question.is_right(answer, right):
        return wrap(f"✓ {said}", width, "good")
    true = _("It is: {answer}", answer=question.spelled(right)) if right else ""
    return wrap(f"{said}   {true}", width, "ngram")
