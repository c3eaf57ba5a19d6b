"""`lmplay models` and `lmplay export`: looking after models."""

from pathlib import Path

import click

from lmcore.errors import LmError
from lmplay.cli.common import complete_model, json_option, print_json, print_table
from lmplay.plain import count, visible

name_argument = click.argument("name", shell_complete=complete_model)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def models(context: click.Context, as_json: bool) -> None:
    """List the models, or show, rename or delete one."""
    if context.invoked_subcommand:
        return
    from lmcore import store

    listed: list[dict[str, object]] = []
    rows = [["name", "family", "parameters", "active", "trained on", "bits/byte", ""]]
    for name in store.shipped_names() + store.own_names():
        try:
            card = store.card_of(name)
        except LmError as error:
            listed.append({"name": name, "error": str(error)})
            rows.append([name, "", "", "", "", "", str(error)])
            continue
        bits = card.history.score and card.history.score.bits_per_byte
        sizes = {
            "parameters": card.parameters,
            "active_parameters": card.active_parameters,
            "training_tokens": card.history.tokens,
        }
        marks = {"resumable": store.can_resume(name), "sees_the_answer": card.sees_the_answer}
        listed.append(
            {"name": name, "family": card.family, **sizes, "bits_per_byte": bits, **marks}
        )
        remark = ", ".join(mark.replace("_", " ") for mark in marks if marks[mark])
        rows.append(
            [name, card.family, *map(count, sizes.values()), f"{bits:.3f}" if bits else "", remark]
        )
    if as_json:
        print_json({"models": listed})
    else:
        print_table(rows, right=(2, 3, 4, 5))


@models.command()
@name_argument
@json_option
def show(name: str, as_json: bool) -> None:
    """Print a model's card, its curve and its snapshots."""
    from lmcore import store
    from lmplay.cards import describe

    card = store.card_of(name)
    if as_json:
        print_json(card)
        return
    for label, value in describe(card):
        click.echo(visible(f"{label:12}{value}"))
    snapshots = store.snapshot_steps(name) if name in store.own_names() else []
    rows = [["step", "seconds", "training", "held-out sample", "snapshot"]]
    for point in card.history.curve:
        losses = [f"{loss:.3f}" if loss else "" for loss in (point.train_loss, point.valid_loss)]
        snapshot = f"{name}@{point.step}" if point.step in snapshots else ""
        rows.append([str(point.step), f"{point.seconds:.1f}", *losses, snapshot])
    click.echo()
    print_table(rows, right=range(4))


@models.command()
@name_argument
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Rename one of your models."""
    from lmcore import store

    store.rename(name, new_name)


@models.command()
@name_argument
@click.confirmation_option("--yes", prompt="Delete it, with its snapshots?")
def delete(name: str) -> None:
    """Delete one of your models."""
    from lmcore import store

    store.delete(name)


@click.command()
@name_argument
@click.argument(
    "file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-"
)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def export(name: str, file: Path, overwrite: bool) -> None:
    """Write an N-gram as an ARPA file, which KenLM and SRILM read."""
    from lmcore import store
    from lmcore.files import write_atomically
    from lmcore.models.ngram.arpa import arpa_lines
    from lmcore.models.ngram.model import Ngram

    if file.exists() and not overwrite:
        raise LmError(f"{file} exists; --overwrite replaces it")
    bundle = store.load(name)
    if not isinstance(bundle.model, Ngram):
        raise LmError(f"only an N-gram has an ARPA form; {name} is saved in {store.find(name)}")
    data = "".join(line + "\n" for line in arpa_lines(bundle.model, bundle.tokenizer)).encode()
    if str(file) == "-":
        click.echo(data, nl=False)
    else:
        write_atomically(file, data)
