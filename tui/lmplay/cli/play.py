"""`lmplay`: open the playground."""

import sys
from pathlib import Path

import click

from lmcore.errors import LmError
from lmplay.cli.common import model_names, model_options, read_prompt


@click.command()
@click.argument("text", default="")
@model_options
@click.option("--light", is_flag=True, help="Dark text on a light background, for a projector.")
def play(text: str, names: tuple[str, ...], lang: str | None, light: bool) -> int:
    """Open the playground (the default), with a TEXT or at a saved FILE.lmplay."""
    from lmplay import findings
    from lmplay.session import MAX_COLUMNS, Session

    if text.lower().endswith(findings.ENDING):
        session = findings.read(Path(text))
    else:
        text = read_prompt(text)
        models = tuple(model_names(names, lang, text))
        session = Session(text=text, models=models, follow_language=not (names or lang))
    if len(session.models) > MAX_COLUMNS:
        raise LmError(f"the playground shows at most {MAX_COLUMNS} models")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LmError("the playground needs a terminal; `lmplay predict TEXT` does not")
    from lmplay.app import Playground
    from lmplay.screens.main import Main

    app = Playground(Main(session), dark=not light)
    app.run()
    return app.return_code or 0
