"""`lmplay lesson`: list the lessons, open one, or check their claims."""

from pathlib import Path

import click

from lmcore.errors import LmError
from lmplay.cli.common import json_option, print_json, print_table
from lmplay.cli.play import light_option, open_playground
from lmplay.drawing.plain import visible
lazy from lmplay.lessons import catalogue, checking
lazy from lmplay.lessons.lesson import in_language, read


@click.command()
@click.argument("names", metavar="[NAME or FILE]...", nargs=-1)
@click.option("--check", is_flag=True, help="Replay the claims, of all lessons if none is named.")
@light_option
@json_option
def lesson(names: tuple[str, ...], check: bool, light: bool, as_json: bool) -> int:
    """List the lessons, open one, or check that what they claim is true."""
    listed = catalogue.listed(catalogue.own_folder())
    files = {name: listed.get(name) or Path(name) for name in names} or listed
    for name, file in files.items():
        if not file.exists():
            raise LmError(f"no lesson or file is named {name}; `lmplay lesson` lists them")
    if check:
        return check_all(list(files.values()), as_json)
    found = {name: read(file) for name, file in files.items()}
    if len(names) > 1:
        raise LmError("open one lesson at a time")
    if names:
        return open_playground(None, light, lesson=(names[0], files[names[0]]))
    columns = ["name", "title", "steps"]
    rows = [(name, in_language(one.title), len(one.steps)) for name, one in found.items()]
    if as_json:
        print_json({"lessons": [dict(zip(columns, row, strict=True)) for row in rows]})
    else:
        print_table([columns, *([*map(str, row)] for row in rows)], right=[2])
    return 0


def check_all(files: list[Path], as_json: bool) -> int:
    results = []
    for file in files:
        for result in checking.check(file):
            results.append(result)
            if not as_json:
                verdict = "ok    " if result.holds else "FAILED"
                where = f"{result.file}, step {result.step}"
                click.echo(visible(f"{verdict} {where}: {result.check} ({result.found})"))
    if as_json:
        print_json({"checks": [result._asdict() for result in results]})
    if failed := [result for result in results if not result.holds]:
        first = f"{failed[0].file}, step {failed[0].step}"
        raise LmError(f"{len(failed)} of {len(results)} checks failed, the first in {first}")
    return 0
