"""`lmplay train`: the Train screen without the screen."""

import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.models.registry import FAMILIES, Task
from lmcore.text.parts import TokenizerKind
from lmcore.training.recipe import SETTINGS, Precision, make_recipe, merge, nested, read_recipe
from lmplay.cli import output
from lmplay.cli.common import complete_model, json_option, read_prompt
lazy from lmcore import store
lazy from lmcore.training import trainer
lazy from lmcore.training.events import ENDINGS, Control, Event, Started
lazy from lmplay.cli.progress import report

_PATH = click.Path(path_type=Path)
_TOKENIZER = click.Choice(get_args(TokenizerKind), case_sensitive=False)
_model_option = partial(click.option, shell_complete=complete_model)


def setting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, setting in reversed(SETTINGS.items()):
        flag, kind = name.replace("_", "-"), type(next(iter(setting.offered), ""))
        command = click.option(
            f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",
            type=click.Choice(setting.offered, case_sensitive=False)
            if kind is str and setting.offered
            else kind,
            default=None,
            help=setting.help,
        )(command)
    return command


@click.command()
@click.argument("files", nargs=-1, type=click.Path())
@click.option("--name", help="What to save the model as.")
@click.option("--family", type=click.Choice(list(FAMILIES), False), help="Default: transformer.")
@click.option(
    "--task",
    type=click.Choice(get_args(Task), False),
    help="classify takes a table of labelled texts.",
)
@click.option("--race", is_flag=True, help="Train the four main families, as NAME-FAMILY.")
@_model_option("--from", "base", metavar="MODEL", help="Fine-tune it.")
@_model_option("--resume", metavar="NAME", help="Carry on a run or a race.")
@click.option("--tokenizer", type=_TOKENIZER, help="Default: bpe.")
@click.option("--vocabulary", type=int, help="The most tokens that the tokenizer may have.")
@click.option("--valid", multiple=True, type=click.Path(), help="Held-out text. Default: a tenth.")
@click.option("--lines", is_flag=True, help="Each line is a text of its own.")
@click.option("--documents", is_flag=True, help="Blank lines separate texts of their own.")
@click.option("--encoding", help="The files' encoding, where it is not detected rightly.")
@click.option("--seconds", type=float, help="Time to spend in training steps. Default: 30.")
@click.option("--steps", type=int, help="Steps to take, in place of --seconds.")
@click.option("--stop-at", type=click.IntRange(1), help="Stop at this step, as Ctrl+C would.")
@click.option("--prompt", help="Show this text's candidates as the model learns.")
@setting_options
@click.option("--threads", type=int, help="Processor threads to use.")
@click.option("--precision", type=click.Choice(get_args(Precision)), help="auto may be bfloat16.")
@click.option("--recipe", "recipes", multiple=True, type=_PATH, help="A TOML file; later ones win.")
@click.option("--text-folder", type=_PATH, help="Where the recipes' paths start.")
@click.option("--overwrite", is_flag=True, default=None, help="Replace a model of the same name.")
@json_option
def train(
    race: bool,
    resume: str | None,
    stop_at: int | None,
    prompt: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Train a model on FILES: files (also .gz and .xz), folders, - or builtin:NAME.

    Whatever you leave open is chosen from the budget, the text and the speed of this machine.
    Ctrl+C stops the run and keeps the model.

    The built-in texts are python-docs, python-source, stories-en, stories-zh, groups-en and
    groups-zh; the tasks copying, repeating, brackets, agreement and addition; and the tables
    reviews-en, reviews-zh and clips.
    """
    control, source = Control(stop_at=stop_at), click.get_current_context().get_parameter_source
    if given["family"] and race:
        raise LmError("a race trains the four main families, so it takes no --family")
    change = (
        given["base"] and given["family"] and (store.card_of(given["base"]).family, given["family"])
    )
    if change and len(set(change)) > 1 and change != ("transformer", "encoder"):
        raise LmError("fine-tuning keeps the family of {name}", name=given["base"])
    if not resume:
        recipe = make_recipe(_values(**given))
        name = recipe.name
        events = (trainer.race if race else trainer.train)(recipe, control)
    elif any(given[n] != () and source(n) != ParameterSource.DEFAULT for n in given):
        raise LmError(
            "--resume carries on with the run's own text and settings, and takes no others"
        )
    else:
        name, events = resume, trainer.resume(resume, control, race)
        race = store.stopped_runs(resume, race) != [resume]

    prompt = prompt and read_prompt(prompt)
    with closing(_guarded(events, control)) as guarded:
        try:
            report(guarded, as_json, prompt)
        except (Exception, SystemExit) as error:
            # Whatever stopped the printing, the model is still wanted. A failed run has ended.
            deque(guarded, maxlen=0)
            if not output.reader_left(error):
                raise
            output.flush()
    if not store.stopped_runs(name, race) or not (race or store.can_resume(name)):
        return
    again = f"--resume {name}" + " --race" * (race and store.can_resume(name))
    if control.leave:
        raise LmError("the run was cut off; {again} carries it on", again=again)
    if not as_json:
        click.echo(_("to carry on: lmplay train {again}", again=again))


def _guarded(events: Iterator[Event], control: Control) -> Generator[Event]:
    """Once a run has started, a signal stops it. Until then there is nothing to keep."""
    before = {ending: signal.getsignal(ending) for ending in ENDINGS}

    def stop(ending: int, _frame: object) -> None:
        control.stop = True
        if ending == signal.SIGINT:
            signal.signal(ending, before[signal.SIGINT])  # a second Ctrl+C does not wait
        else:
            control.leave = True  # a closing terminal signals twice: its shell passes one on

    try:
        for event in events:
            if isinstance(event, Started) and not control.stop:
                for ending, handler in before.items():
                    if handler != signal.SIG_IGN or ending == signal.SIGINT:  # as under nohup
                        signal.signal(ending, stop)
            yield event
    finally:
        for ending, handler in before.items():
            signal.signal(ending, handler)


def _values(recipes: tuple[Path, ...], text_folder: Path | None, **given: Any) -> dict[str, Any]:
    """A recipe's values: those of its files, and over them the options that were given."""
    cuts = [cut for cut in ("lines", "documents") if given.pop(cut)]
    if len(cuts) > 1:
        raise LmError("give --lines or --documents, not both")
    given["cut"] = cuts[0] if cuts else None
    given["sources"] = [{"path": file} for file in given.pop("files")] or None
    given["valid"] = [{"path": file} for file in given["valid"]] or None
    values = merge(*(read_recipe(file, text_folder) for file in recipes), nested(given))
    if "name" not in values:
        raise LmError("give the model a name with --name")
    return values
