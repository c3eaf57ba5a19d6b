"""`lmplay models`, `lmplay import` and `lmplay export`: looking after models."""

import gzip
from pathlib import Path
from typing import Literal

import click

from lmcore.errors import LmError
from lmcore.language import _
from lmplay.cli import common
from lmplay.drawing.plain import visible
lazy from lmcore import managing, store
lazy from lmcore.bundle import save
lazy from lmcore.card import Card
lazy from lmcore.evaluation.scoreboard import measure, verdict
lazy from lmcore.files import write_atomically
lazy from lmcore.importing import import_arpa, import_vectors
lazy from lmcore.models.ngram.arpa import arpa_lines
lazy from lmcore.models.ngram.model import Ngram
lazy from lmcore.models.skipgram import SkipGram
lazy from lmcore.text.tokenizer import SPECIALS
lazy from lmcore.text.word2vec import holds_vectors, vector_lines
lazy from lmplay.drawing.cards import BOARD_HEADINGS, board_row, describe

name_argument = click.argument("name", shell_complete=common.complete_model)


@click.group(invoke_without_command=True)
@common.table_options
@click.pass_context
def models(context: click.Context, /, **form: bool) -> None:
    """List the models, or measure, show, rename or delete them."""
    if context.invoked_subcommand:  # these options mean the same before it as after it
        context.default_map = {context.invoked_subcommand: form}
        return
    names = store.shipped_names() + store.own_names()
    rows = [_listed(name) for name in names if any(form.values()) or not store.is_demo(name)]
    common.print_rows(
        rows, {"parameters": ",", "training_tokens": ",", "bits_per_byte": ".3f"}, **form
    )


def _listed(name: str) -> common.Row:
    try:
        card = store.card_of(name)
    except LmError as error:
        return {"name": name, "note": str(error)}
    marks = (
        "resumable" if store.can_resume(name) else "",
        card.caveat() * (card.task == "next-token"),
    )
    return {
        "name": name,
        "family": card.family,
        "parameters": card.parameters,
        "active_parameters": card.active_parameters,
        "training_tokens": card.history.tokens,
        "bits_per_byte": card.history.score.bits_per_byte if card.history.score else None,
        "note": ", ".join(filter(None, marks)),
    }


def _print_card(card: Card) -> None:
    for label, value in describe(card):
        click.echo(visible(f"{label:12}{value}"))


@models.command()
@common.model_options
@common.table_options
def board(names: common.Names, lang: str | None, as_json: bool, as_csv: bool) -> None:
    """Measure models side by side, and say which wins."""
    entries = [measure(model) for model in common.load_models(names, lang)]
    if as_json:
        common.print_json({"models": entries, "verdict": verdict(entries)})
    elif as_csv:
        common.print_csv(
            [list(vars(entries[0])), *(list(vars(entry).values()) for entry in entries)]
        )
    else:
        rows = [[entry.name, *board_row(entry), entry.caveat] for entry in entries]
        common.print_table(
            [["name", *BOARD_HEADINGS, ""], *rows], right=range(1, len(BOARD_HEADINGS) + 1)
        )
        click.echo(visible(verdict(entries)))


@models.command()
@name_argument
@common.json_option
def show(name: str, as_json: bool) -> None:
    """Print a model's card, its curve and its snapshots."""
    card = store.card_of(name)
    if as_json:
        common.print_json(card)
        return
    _print_card(card)
    snapshots = store.snapshot_steps(name) if name in store.own_names() else []
    rows = [["step", "seconds", "training", "held-out sample", "snapshot"]]
    for point in card.history.curve:
        losses = [f"{loss:.3f}" if loss else "" for loss in (point.train_loss, point.valid_loss)]
        snapshot = f"{name}@{point.step}" if point.step in snapshots else ""
        rows.append([str(point.step), f"{point.seconds:.1f}", *losses, snapshot])
    click.echo()
    common.print_table(rows, right=range(4))


@models.command()
@name_argument
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Rename one of your models."""
    managing.rename(name, new_name)


@models.command()
@name_argument
@click.confirmation_option("--yes", prompt="Delete it, with its snapshots?")
def delete(name: str) -> None:
    """Delete one of your models."""
    if left := managing.delete(name):
        click.echo(visible(left), err=True)


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", required=True, help="What to call the model.")
@click.option(
    "--tokenizer",
    type=click.Choice(["word", "char"], False),
    help="char reads a text a character at a time. Default: word, or as lmplay exported it.",
)
@click.option("--overwrite", is_flag=True, help="Replace a model of that name.")
@common.json_option
def import_(
    file: Path, name: str, tokenizer: Literal["word", "char"] | None, overwrite: bool, as_json: bool
) -> None:
    """Make a model of an ARPA file from KenLM, SRILM or IRSTLM, or of word2vec text.

    It may be in gzip.
    """
    with managing.reserve(name, overwrite) as folder:
        made = (
            import_vectors(file, name)
            if holds_vectors(file)
            else import_arpa(file, name, tokenizer)
        )
        with managing.making(name):
            save(made, folder)
    card = made.card
    if as_json:
        size = "order" if card.family == "ngram" else "dimensions"
        facts = {size: getattr(card.config, size), "parameters": card.parameters}
        common.print_json({"models": [{"name": name, "family": card.family} | facts]})
    else:
        _print_card(card)
        click.echo(_("Try it: lmplay --model {name}", name=name))


@click.command()
@name_argument
@click.argument(
    "file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-"
)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def export(name: str, file: Path, overwrite: bool) -> None:
    """Write an N-gram as an ARPA file, for KenLM or SRILM, or a skip-gram as word2vec text."""
    if file.exists() and not overwrite:
        raise LmError("{file} exists; --overwrite replaces it", file=file)
    if not file.parent.is_dir():
        raise LmError("there is no folder {folder}", folder=file.parent)
    bundle = store.load(name)
    if isinstance(model := bundle.model, SkipGram):
        words = [piece.decode().strip() for piece in bundle.tokenizer.pieces[len(SPECIALS) :]]
        lines = vector_lines(words, model.vectors[len(SPECIALS) :])
    elif isinstance(model, Ngram):
        lines = arpa_lines(model, bundle.tokenizer, bundle.card.cut)
    else:
        raise LmError(
            "only an N-gram or a skip-gram can be exported; {name} is saved in {folder}",
            name=name,
            folder=store.find(name),
        )
    data = "".join(line + "\n" for line in lines).encode()
    if str(file) == "-":
        click.echo(data, nl=False)
    else:
        write_atomically(file, gzip.compress(data, 6) if file.suffix == ".gz" else data)
