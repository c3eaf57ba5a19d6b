"""The `lmplay` command. A subcommand imports what it needs when it runs, so help is instant."""

import difflib
import os
import sys
from contextlib import suppress

import click

from lmcore.errors import LmError, explain, is_out_of_memory
from lmcore.language import _
from lmplay.cli import output, translating
from lmplay.cli.chat import chat
from lmplay.cli.classify import classify
from lmplay.cli.fill import fill
from lmplay.cli.generate import generate
from lmplay.cli.inspect import inspect
from lmplay.cli.lesson import lesson
from lmplay.cli.measure import pairs, score
from lmplay.cli.models import export, import_, models
from lmplay.cli.play import play
from lmplay.cli.predict import predict
from lmplay.cli.see import see
from lmplay.cli.serve import serve
from lmplay.cli.similar import similar
from lmplay.cli.train import train
from lmplay.cli.why import tokens, why
from lmplay.drawing.plain import visible
lazy from lmcore.managing import migrate_all

USING_MODELS = (
    play,
    predict,
    why,
    tokens,
    inspect,
    score,
    pairs,
    generate,
    chat,
    fill,
    classify,
    similar,
    see,
)


class PlayByDefault(click.Group):
    """`lmplay TEXT` is `lmplay play TEXT`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and (args[0] in self.commands or args[0] in ("-h", "--help", "--version"))
        if not named and len(args) > 1 and not any(word.startswith("-") for word in args[:2]):
            close = difflib.get_close_matches(args[0], self.commands, n=1)
            hint = (
                _("did you mean {name}?", name=close[0])
                if close
                else _("put a text of several words in quotes")
            )
            raise click.UsageError(_("there is no command {name}; {hint}", name=args[0], hint=hint))
        return super().parse_args(ctx, args if named or ctx.resilient_parsing else ["play", *args])


@click.group(
    cls=PlayByDefault,
    commands=[*USING_MODELS, train, models, import_, export, lesson, serve],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="lmplay")
def lmplay() -> None:
    """A terminal playground for language models.

    With no command it opens the playground: lmplay [TEXT] [--lang en|zh] [--model NAME]...
    """
    migrate_all()


def main() -> None:
    # numpy's matrices here are small, and its idle threads would take time from torch's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    output.make_safe()
    translating.take_up_language(lmplay, sys.argv[1:])
    status = run(sys.argv[1:])
    output.flush()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Errors are one line on standard error."""
    try:
        status = lmplay.main(arguments, "lmplay", standalone_mode=False)
        sys.stdout.flush()  # so that a full disk is reported
        return int(status or 0)
    except click.ClickException as error:
        problem, status = error.format_message(), error.exit_code
    except click.Abort:
        problem, status = _("interrupted"), 130
    except Exception as error:
        if not (isinstance(error, LmError | OSError) or is_out_of_memory(error)):
            raise
        if output.reader_left(error):
            return 1
        problem, status = explain(error), 1
    with suppress(OSError):
        click.echo(f"lmplay: {visible(' '.join(problem.split()))}", err=True)
    return status
