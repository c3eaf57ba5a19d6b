"""`lmplay lesson`: list the lessons, open or export one, or check their claims."""

from pathlib import Path
lazy import asyncio

import click

from lmcore import language
from lmcore.errors import LmError
from lmcore.language import LANGUAGES, _
from lmplay.cli.common import json_option, print_json, print_table
from lmplay.cli.play import light_option, open_playground
from lmplay.drawing.plain import visible
lazy from lmcore.files import write_atomically
lazy from lmplay.lessons import catalogue, checking
lazy from lmplay.lessons.lesson import read
lazy from lmplay.lessons.measure import in_language
lazy from lmplay.shell.handout import handout

VERDICTS = {True: "ok    ", False: "FAILED", None: "skip  "}


@click.command()
@click.argument("names", metavar="[NAME or FILE]...", nargs=-1)
@click.option("--check", is_flag=True, help="Replay the claims, of all lessons if none is named.")
@click.option(
    "--export",
    "page",
    metavar="FILE.html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the lesson as one web page, fit to print.",
)
@click.option("--lang", type=click.Choice(list(LANGUAGES)), help="Whose course to take.")
@light_option
@json_option
def lesson(
    names: tuple[str, ...],
    check: bool,
    page: Path | None,
    lang: str | None,
    light: bool,
    as_json: bool,
) -> int:
    """List the lessons, open or export one, or check that what they claim is true."""
    own, spoken = catalogue.own_folder(), lang or language.current
    known = catalogue.listed(own)
    named = [name if "/" in name else catalogue.twin(name, spoken) for name in names]
    files = {name: known.get(name) or Path(name) for name in named}
    for name, file in files.items():
        if not file.exists():
            raise LmError(
                "no lesson or file is named {name}; `lmplay lesson` lists them", name=name
            )
    if check:
        return check_all(files or (catalogue.listed(own, [lang]) if lang else known), as_json)
    found = {name: read(file) for name, file in (files or catalogue.listed(own, [spoken])).items()}
    if len(names) > 1 or (page and not names):
        raise LmError("name one lesson")
    if page:
        return export(named[0], files[named[0]], page, spoken)
    if names:
        return open_playground(None, light, lesson=(named[0], files[named[0]]))
    columns = ["name", "title", "steps"]
    rows = [(name, in_language(one.title), len(one.steps)) for name, one in found.items()]
    if as_json:
        print_json({"lessons": [dict(zip(columns, row, strict=True)) for row in rows]})
    else:
        print_table([columns, *([*map(str, row)] for row in rows)], right=[2])
    return 0


def export(name: str, file: Path, page: Path, spoken: str) -> int:
    if page.suffix.lower() not in (".html", ".htm"):  # so that a slip overwrites no lesson
        raise LmError("the page's name must end in .html")
    before, language.current = language.current, "zh" if name in catalogue.course("zh") else spoken
    try:
        write_atomically(page, asyncio.run(handout(name, file)).encode())
    finally:
        language.current = before
    click.echo(visible(_("Saved {file}", file=page)), err=True)
    return 0


def check_all(files: dict[str, Path], as_json: bool) -> int:
    results = []
    for file in files.values():
        for result in checking.check(file):
            results.append(result)
            if not as_json:
                where = _("{file}, step {step}", file=result.file, step=result.step)
                line = f"{VERDICTS[result.holds]} {where}: {result.check} ({result.found})"
                click.echo(visible(line))
    if as_json:  # a step that was skipped has not failed, so it is kept apart
        checks = [result._asdict() for result in results if result.holds is not None]
        skipped = [{"file": r.file, "step": r.step} for r in results if r.holds is None]
        print_json({"checks": checks} | ({"skipped": skipped} if skipped else {}))
    if failed := [result for result in results if result.holds is False]:
        raise LmError(
            "{failed} of {count} checks failed, the first in {file}, step {step}",
            failed=len(failed),
            count=len(results),
            file=failed[0].file,
            step=failed[0].step,
        )
    return 0
