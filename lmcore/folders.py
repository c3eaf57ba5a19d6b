"""A model's two folders, and which files in them lmplay wrote. It deletes no others.

`models/NAME` can be given to someone else. `private-runs/NAME` holds what a stopped run needs to
carry on, which includes its whole text.
"""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from lmcore.card import CARD
from lmcore.files import DRAFT, move, remove
from lmcore.paths import home

CHECKPOINT, TOKENS, SNAPSHOTS = "checkpoint.safetensors", "tokens.safetensors", "snapshots"
_PART = re.compile(r"(?:weights|tokenizer)-([0-9a-f]{8})\.(?:safetensors|model|json)")
_LITTER = ".DS_Store", "Thumbs.db"  # what a file manager leaves in a folder that it has shown


def public(name: str) -> Path:
    return home() / "models" / name


def private(name: str) -> Path:
    return home() / "private-runs" / name


def made_private(name: str) -> Path:
    private(name).parent.mkdir(0o700, parents=True, exist_ok=True)
    private(name).mkdir(exist_ok=True)
    return private(name)


def exposed_files(name: str) -> list[Path]:
    """The private files that lmplay 0.1 kept in the public folder, with the checkpoint last."""
    files = [file for file in (public(name) / TOKENS, public(name) / CHECKPOINT) if file.is_file()]
    return files if any(map(_is_signed, files)) else []


def _is_signed(file: Path) -> bool:
    """Other programs use the same file names."""
    with suppress(OSError), file.open("rb") as opened:
        return b'"lmplay":' in opened.read(100)
    return False


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def parts(folder: Path) -> list[Path]:
    """The weights and tokenizers that its card names, or that are named for their checksums."""
    card = _card_bytes(folder)
    return [
        file
        for file in folder.glob("*-*")
        if (named := _PART.fullmatch(file.name))
        and file.is_file()
        and (file.name.encode() in card or named[1] == checksum(file.read_bytes()))
    ]


def _card_bytes(folder: Path) -> bytes:
    return (folder / CARD).read_bytes() if (folder / CARD).is_file() else b""


def _is_link(path: Path) -> bool:
    return path.is_symlink() or path.is_junction()


def _model_files(folder: Path) -> list[Path]:
    """The card comes first, so that a deletion that is cut off leaves no half of a model."""
    found = parts(folder)
    is_card = found or b'"weights_file"' in _card_bytes(folder)  # and not a namesake
    return [folder / CARD, *found] if is_card else []


def _written(name: str) -> tuple[list[Path], list[Path]]:
    """The files and the folders that lmplay may have made for a name. Links are not followed."""
    model, snapshots = public(name), public(name) / SNAPSHOTS
    steps = [step for step in snapshots.glob("*") if step.name.isdigit()]
    places = [*steps, snapshots, model, private(name)]  # the innermost first
    links = [place for place in places if _is_link(place)]
    made = [
        place for place in places if place.is_dir() and not any(map(place.is_relative_to, links))
    ]
    files = [private(name) / CHECKPOINT, private(name) / TOKENS] if private(name) in made else []
    for folder in reversed(made):
        files += _model_files(folder) if folder in (model, *steps) else []
        files += [f for f in folder.iterdir() if f.name in _LITTER or DRAFT.fullmatch(f.name)]
    return files, made


def foreign_files(name: str) -> list[Path]:
    """Whatever is under the name that lmplay did not write."""
    files, made = _written(name)
    tops = [top for top in (public(name), private(name)) if top.exists(follow_symlinks=False)]
    found = {*tops, *(entry for folder in made for entry in folder.iterdir())}
    return sorted(found - {*files, *made})


def erase(name: str) -> None:
    """Of a model that is a link to a folder elsewhere, only the link goes."""
    if _is_link(public(name)) and (public(name) / CARD).exists():
        remove(public(name))
    files, made = _written(name)
    for file in files:
        remove(file)
    for folder in made:
        with suppress(OSError):  # it is not empty
            folder.rmdir()


def rename(name: str, new_name: str) -> None:
    """Both folders move, or neither."""
    if has_model := public(name).exists():
        move(public(name), public(new_name))
    try:
        if private(name).exists():
            move(private(name), private(new_name))
    except OSError:
        if has_model:
            move(public(new_name), public(name))
        raise


def hand_over(name: str, heir: str) -> None:
    """Erase a replaced model. What a person kept in its folder goes to the same place in `heir`."""
    erase(name)
    for file in foreign_files(name):
        if public(name) in file.parents:
            place = public(heir) / file.relative_to(public(name))
            if not place.exists(follow_symlinks=False):
                place.parent.mkdir(parents=True, exist_ok=True)
                move(file, place)
    erase(name)
