"""`lmplay`: open the playground."""

import sys
from pathlib import Path

import click
lazy from msgspec.structs import replace

from lmcore.errors import LmError
from lmplay.cli.common import model_names, model_options, read_prompt
lazy from lmplay.engine.engine import Engine
lazy from lmplay.shell.app import Playground
lazy from lmplay.shell.main import Main
lazy from lmplay.state import findings, preferences
lazy from lmplay.state.session import MAX_COLUMNS, Session, new_session

light_option = click.option(
    "--light", is_flag=True, help="Dark text on a light background, for a projector."
)


@click.command()
@click.argument("text", default="")
@model_options
@light_option
def play(text: str, names: tuple[str, ...], lang: str | None, light: bool) -> int:
    """Open the playground (the default), with a TEXT or at a saved FILE.lmplay."""
    if text.lower().endswith(findings.ENDING):
        finding = findings.read(Path(text))
        return open_playground(finding.session, light, finding=finding)
    if not (text or names or lang):
        return open_playground(None, light)
    text = read_prompt(text)
    if len(models := tuple(model_names(names, lang, text))) > MAX_COLUMNS:
        raise LmError("the playground shows at most {limit} models", limit=MAX_COLUMNS)
    session = replace(new_session(), text=text, models=models, follow_language=not (names or lang))
    if not names:  # a gap brings the encoder, as it does when it is typed
        session = replace(session, text="").with_text(text, "")
    return open_playground(session, light)


def open_playground(
    session: Session | None,
    light: bool,
    lesson: tuple[str, Path] | None = None,
    finding: findings.Finding | None = None,
) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LmError("the playground needs a terminal; `lmplay predict TEXT` does not")
    engine = Engine()
    engine.warm_up()
    is_first = preferences.take_up()
    main = Main(session or new_session(), engine, opening=lesson[0] if lesson else finding)
    main.offers_tour = is_first
    if lesson:
        main.guide.opened[lesson[0]] = lesson[1]
    app = Playground(main, dark=not light)
    app.run()
    return app.return_code or 0
