"""A lesson as one web page. The real app is walked through it without a terminal."""

import asyncio
from html import escape
from pathlib import Path

from lmcore import language
from lmcore.language import _
from lmplay.drawing import svg, theme
from lmplay.drawing.canvas import Canvas
from lmplay.lessons import lesson, slide
from lmplay.lessons.lesson import Step
from lmplay.lessons.measure import in_language
from lmplay.lessons.progress import Progress
from lmplay.shell.app import Playground
from lmplay.shell.main import Main
from lmplay.state.session import new_session

SIZE = 92, 28  # columns and rows
STYLE = """
body { font: 12pt/1.5 system-ui, sans-serif; color: #1f2430; max-width: 46em; margin: 2em auto; }
section { break-inside: avoid; margin: 2em 1em; }
header { margin: 0 1em; }
h2 { font-size: 1.2em; margin-bottom: 0; }
svg { width: 100%; border: 1px solid #ccc; border-radius: 6px; }
.ask { font-style: italic; } .do { color: #0b62b8; }
"""


async def handout(name: str, file: Path) -> str:
    found, main = lesson.read(file), Main(new_session())
    main.guide.opened[name], main.guide.progress = file, Progress(None)
    sections = []
    async with Playground(main, dark=False).run_test(size=SIZE):
        await settled(main)
        for number, step in enumerate(found.steps):
            main.app.call_later(_open, main, name, number)
            await settled(main)
            sections.append(f"<section>{_section(main, step, number)}</section>")
    title, about = escape(in_language(found.title)), escape(in_language(found.about))
    return (
        f'<!doctype html>\n<html lang="{language.current}"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{STYLE}</style>\n"
        f"<header><h1>{title}</h1><p>{about}</p></header>\n" + "\n".join(sections) + "</html>\n"
    )


async def _open(main: Main, name: str, number: int) -> None:
    await main.guide.start(name, number)
    if main.guide.is_asking:
        await main.guide.reveal("")
    main.page.marks_focus = False
    main.page.redraw()


async def settled(main: Main) -> None:
    """Until the models have answered, training is over, and all is drawn."""
    handled, quiet = asyncio.Event(), 0
    main.app.call_later(handled.set)
    await handled.wait()
    while quiet < 5:
        await asyncio.sleep(0.03)
        trains = main.guide.run and main.guide.run.active
        undrawn = any(canvas.is_stale and canvas.size.area for canvas in main.query(Canvas))
        quiet = 0 if main.engine.busy or trains or undrawn or not main.painted else quiet + 1


def _section(main: Main, step: Step, number: int) -> str:
    guide = main.guide
    parts = [f"<h2>{number + 1}. {escape(guide.filled(step.title))}</h2>"]
    if guide.missing:
        return f"{parts[0]}<p>{escape(slide.needs(guide.missing))}</p>"
    if step.ask:
        question = step.ask.question
        asked = [_("Guess first") + ":", in_language(question.words)]
        asked += [f"{question.text}___"] * bool(question.text)
        asked += [" / ".join(map(in_language, question.choices))]
        parts.append(f'<p class="ask">{escape(" ".join(asked))}</p>')
    parts += [f"<p>{escape(guide.filled(step.say))}</p>", _picture(main)]
    parts += [f'<p class="do">▸ {escape(guide.filled(step.do))}</p>'] * bool(step.do)
    return "".join(parts + [f"<p>{escape(problem)}</p>" for problem in guide.problems()[:1]])


def _picture(main: Main) -> str:
    """The prompt and the page, without the empty rows under them."""
    shown = [part for part in (main.prompt, main.page) if part.display]
    rows = [row for part in shown for row in part.render_lines(part.region.reset_offset)]
    while rows and not rows[-1].text.strip("▎ "):
        rows.pop()
    paper = theme.colour("background", dark=False)
    return svg.framed(svg.shapes(rows, paper), SIZE[0], len(rows) + 1, paper)
