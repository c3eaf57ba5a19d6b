"""Models by name: the shipped ones (`en/lstm`), a person's own, and their snapshots (`mine@40`)."""

import difflib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from lmcore import guests
from lmcore.card import CARD, Card, read_card
from lmcore.errors import LmError
from lmcore.files import ASSETS, home, user_path
from lmcore.language import _
from lmcore.models.registry import FAMILIES, MAIN_FAMILIES

if TYPE_CHECKING:
    from lmcore.bundle import Bundle

SHIPPED = user_path(os.environ.get("LMPLAY_SHIPPED") or ASSETS / "models")
DEMO = "demo"  # the folder of the lessons' small models
CHECKPOINT = "checkpoint.safetensors"
_NAME = re.compile(r"\w([\w.-]{0,38}\w)?")
_FULL_NAME = re.compile(rf"(?:(?P<home>\d+)/)?(?P<name>{_NAME.pattern})(?:@(?P<step>\d{{1,9}}))?")

# In a classroom, the folder of everyone's numbered homes. Then `7/mine` is the model `mine` of
# home 7, and no name is taken for a path or a download.
neighbours: Path | None = None


def own_folder(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise LmError(
            _(
                "{name!r} cannot be a name: use up to 40 letters, digits, - _ and inner dots",
                name=name,
            )
        )
    return home() / "models" / name


def snapshot_folder(name: str, step: int) -> Path:
    return own_folder(name) / "snapshots" / str(step)


def snapshot_steps(name: str) -> list[int]:
    return sorted(int(card.parent.name) for card in own_folder(name).glob(f"snapshots/*/{CARD}"))


@cache
def languages() -> list[str]:
    return sorted({card.parts[-3] for card in SHIPPED.glob(f"*/*/{CARD}")} - {DEMO})


def default_names(language: str) -> list[str]:
    if language not in languages():
        raise LmError(f"no models ship for {language}; there are {', '.join(languages())}")
    return [f"{language}/{family}" for family in MAIN_FAMILIES]


@cache
def shipped_names() -> list[str]:
    names = [f"{language}/{family}" for language in languages() for family in FAMILIES]
    names += [f"{DEMO}/{folder.name}" for folder in sorted(SHIPPED.glob(f"{DEMO}/*"))]
    return [name for name in names if (SHIPPED / name / CARD).exists()]


def own_names() -> list[str]:
    """The person's models, and runs that were cut off before they saved one."""
    folders = sorted((home() / "models").glob("*"))
    return [folder.name for folder in folders if _NAME.fullmatch(folder.name) and _in_use(folder)]


def _in_use(folder: Path) -> bool:
    return (folder / CARD).exists() or (folder / CHECKPOINT).exists()


def is_taken(name: str) -> bool:
    return _in_use(own_folder(name))


def can_resume(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and (own_folder(name) / CHECKPOINT).exists()


def free_name(stem: str, suffixes: tuple[str, ...] = ("",)) -> str:
    """`stem`, or `stem-2`, `stem-3`…, whichever is first free with every suffix."""
    number, name = 1, stem
    while any(is_taken(name + suffix) for suffix in suffixes):
        number += 1
        name = f"{stem}-{number}"
    return name


def find(name: str, download: bool = True) -> Path:
    """A name's folder. Any other folder with a card can be given by its path."""
    if guests.is_guest(name) and not neighbours:
        return guests.fetch(name, download)
    if name in shipped_names():
        return SHIPPED / name
    if (parts := _FULL_NAME.fullmatch(name)) and (neighbours or not parts["home"]):
        own, step = parts["name"], parts["step"]
        folder = snapshot_folder(own, int(step)) if step else own_folder(own)
        if neighbours and parts["home"]:
            folder = neighbours / parts["home"] / folder.relative_to(home())
        if (folder / CARD).exists():
            return folder
    if neighbours:
        raise LmError(_("no model is named {name}", name=name))
    if can_resume(name):
        raise LmError(
            _("{name} was cut off before it finished: lmplay train --resume {name}", name=name)
        )
    if len(name) < 255 and (user_path(name) / CARD).exists():
        return user_path(name)
    close = [own for own in own_names() if own.startswith(_old(name))]  # its new run was killed
    close += difflib.get_close_matches(name, shipped_names() + own_names(), n=1)
    hint = _("did you mean {name}?", name=close[0]) if close else _("`lmplay models` lists them")
    raise LmError(_("no model is named {name}; {hint}", name=name, hint=hint))


def load(name: str, download: bool = True) -> Bundle:
    from lmcore import bundle  # here, so that the app can draw before numpy is loaded

    folder = find(name, download)
    if guests.is_guest(name):
        return resolve_name("lmcore.guests.loading:load")(folder, name)
    return bundle.load(folder, name)


def card_of(name: str) -> Card:
    """The screens ask for it at every key, so it is read again only when its file has changed."""
    if guests.is_guest(name):
        return guests.UNOPENED
    folder = find(name)
    try:
        found = (folder / CARD).stat()
    except OSError:  # another window has just moved it
        return read_card(folder, name)
    return _card(folder, name, (found.st_ino, found.st_mtime_ns, found.st_size))


@lru_cache(maxsize=256)
def _card(folder: Path, name: str, _version: object) -> Card:
    return read_card(folder, name)


def version_of(name: str) -> str:
    """It changes with the weights, and is empty if there is no such model."""
    with suppress(LmError):
        return card_of(name).weights_file
    return ""


@contextmanager
def claim(name: str) -> Iterator[Path]:
    """Keep other runs and other windows off a name."""
    import filelock  # here, because it is slow to import and predicting does not need it

    folder = own_folder(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder.with_name(f".{name}.lock")).acquire(blocking=False)
    except filelock.Timeout:
        raise LmError(_("{name} is in use by a run right now", name=name)) from None
    with held:
        yield folder


def is_training(name: str) -> bool:
    try:
        with claim(name):
            return False
    except (LmError, OSError) as error:
        return isinstance(error, LmError) and bool(_NAME.fullmatch(name))


@contextmanager
def making(name: str) -> Iterator[None]:
    """Give a run an empty folder. What had the name is `NAME-old` until the run is complete."""
    folder = own_folder(name)
    with claim(free_name(_old(name))) if is_taken(name) else nullcontext() as old:
        if old:
            discard(old)
            folder.rename(old)
        discard(folder)
        try:
            yield
        finally:
            if not is_taken(name):  # it failed, and left only snapshots
                discard(folder)
                if old and old.exists():
                    old.rename(folder)
            elif old and not can_resume(name):
                discard(old)


def _old(name: str) -> str:
    return f"{name[:30]}-old"


def _require_own(name: str) -> None:
    if name in shipped_names():
        raise LmError(_("{name} ships with lmplay, and cannot be renamed or deleted", name=name))
    if not is_taken(name) and not is_training(name):
        raise LmError(_("you have no model named {name}", name=name))


def rename(name: str, new_name: str) -> None:
    _require_own(name)
    with claim(name) as folder, claim(new_name) if new_name != name else nullcontext(folder) as to:
        if is_taken(new_name):
            raise LmError(_("you already have a model named {name}", name=new_name))
        discard(to)
        folder.rename(to)


def delete(name: str) -> None:
    _require_own(name)
    with claim(name) as folder:
        discard(folder)


def discard(folder: Path) -> None:
    """Move it out of sight first, so that a kill never leaves half a model under its name."""
    if folder.exists():
        folder.rename(folder.with_name(f".trash-{os.urandom(8).hex()}"))
        for trash in folder.parent.glob(".trash-*"):  # with any that a kill left behind
            shutil.rmtree(trash, ignore_errors=True)
