"""Models by name: the shipped ones (`en/lstm`), a person's own, and their snapshots (`mine@40`)."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path
from pkgutil import resolve_name

lazy import filelock

from lmcore import folders, guests, migration
from lmcore.card import CARD, Card, read_card
from lmcore.errors import LmError
from lmcore.files import ASSETS, check_portable, home, unless_busy, user_path
from lmcore.folders import CHECKPOINT, SNAPSHOTS
from lmcore.language import _
from lmcore.models.registry import FAMILIES, MAIN_FAMILIES
lazy from lmcore import bundle  # so that the app can draw before numpy is loaded

SHIPPED = user_path(os.environ.get("LMPLAY_SHIPPED") or ASSETS / "models")
DEMO = "demo"  # the folder of the lessons' small models
_NAME = re.compile(r"\w([\w.-]{0,38}\w)?")
_FULL_NAME = re.compile(rf"(?:(?P<home>\d+)/)?(?P<name>{_NAME.pattern})(?:@(?P<step>\d{{1,9}}))?")

# In a classroom, the folder of everyone's numbered homes. Then `7/mine` is the model `mine` of
# home 7, and no name is taken for a path or a download.
neighbours: Path | None = None


def own_folder(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise LmError(
            "{name!r} cannot be a name: use up to 40 letters, digits, - _ and inner dots", name=name
        )
    return folders.public(name)


def snapshot_folder(name: str, step: int) -> Path:
    return own_folder(name) / SNAPSHOTS / str(step)


def snapshot_steps(name: str) -> list[int]:
    steps = (card.parent.name for card in own_folder(name).glob(f"{SNAPSHOTS}/*/{CARD}"))
    return sorted(int(step) for step in steps if step.isdecimal())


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
    places = folders.public("*"), folders.private("*")
    names = {folder.name for place in places for folder in place.parent.glob("*")}
    return sorted(name for name in names if _NAME.fullmatch(name) and is_taken(name))


def is_taken(name: str) -> bool:
    return (own_folder(name) / CARD).exists() or can_resume(name)


def can_resume(name: str) -> bool:
    if not _NAME.fullmatch(name):
        return False
    files = [folders.private(name) / CHECKPOINT, *migration.exposed_files(name)]
    return any(file.name == CHECKPOINT and file.exists() for file in files)


def entrants(race: str) -> list[str]:
    return [f"{race}-{family}" for family in MAIN_FAMILIES]


def stopped_runs(name: str, race: bool = False) -> list[str]:
    """What resuming a name carries on: its own run, or else those of the race of that name."""
    return [name] if can_resume(name) and not race else list(filter(can_resume, entrants(name)))


def _check_new(name: str, replacing: str = "") -> None:
    """Refuse a name that could not be given, were the model `replacing` out of the way."""
    own_folder(name)
    check_portable(name)
    # On Windows and a Mac, names that differ only in case are one folder.
    for other in set(own_names()) - {replacing}:
        if other == name:
            raise LmError("you already have a model named {name}", name=name)
        if other.casefold() == name.casefold():
            raise LmError(
                "{name} differs only in case from your model {other}", name=name, other=other
            )
    if not is_taken(name) and (found := folders.strangers(name)):
        raise LmError(
            "the folder of {name} has files that lmplay did not write, such as {file}; "
            "choose another name",
            name=name,
            file=found[0].name,
        )


def free_name(stem: str, suffixes: tuple[str, ...] = ("",)) -> str:
    """`stem`, or `stem-2`, `stem-3`…, whichever is first free with every suffix."""
    used = {name.casefold() for name in own_names()}

    def is_free(name: str) -> bool:
        return name.casefold() not in used and not folders.strangers(own_folder(name).name)

    number, name = 1, stem
    while not all(is_free(name + suffix) for suffix in suffixes):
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
        raise LmError("no model is named {name}", name=name)
    if can_resume(name):
        raise LmError(
            "{name} was cut off before it finished: lmplay train --resume {name}", name=name
        )
    if len(name) < 255 and (user_path(name) / CARD).exists():
        return user_path(name)
    close = [own for own in own_names() if own.startswith(_old(name))]  # its new run was killed
    close += difflib.get_close_matches(name, shipped_names() + own_names(), n=1)
    hint = _("did you mean {name}?", name=close[0]) if close else _("`lmplay models` lists them")
    raise LmError("no model is named {name}; {hint}", name=name, hint=hint)


def load(name: str, download: bool = True) -> bundle.Bundle:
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
    folder = own_folder(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder.with_name(f".{name.casefold()}.lock"))
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        raise LmError("{name} is in use by a run right now", name=name) from None
    with held:
        migration.migrate(name)
        yield folder


def migrate_all() -> None:
    for name in own_names():
        # One that is in use or read-only waits for another time.
        with suppress(LmError, OSError), claim(name) if migration.is_due(name) else nullcontext():
            pass


def is_training(name: str) -> bool:
    try:
        with claim(name):
            return False
    except (LmError, OSError) as error:
        return isinstance(error, LmError) and bool(_NAME.fullmatch(name))


@contextmanager
def reserve(name: str, overwrite: bool = False) -> Iterator[Path]:
    """Claim a name for a new model."""
    with claim(name) as folder:
        if name in own_names() and not overwrite:
            raise LmError(
                "you already have a model named {name}; --overwrite replaces it", name=name
            )
        _check_new(name, replacing=name)
        yield folder


@contextmanager
def making(name: str) -> Iterator[None]:
    """Empty a reserved name. What had it is `NAME-old` until the new model is complete."""
    _check_new(name, replacing=name)  # again, since reading a text can take minutes
    old = free_name(_old(name)) if is_taken(name) else ""
    with claim(old) if old else nullcontext():
        if old:
            folders.erase(old)
            folders.rename(name, old)
        folders.erase(name)  # a run that was killed early leaves snapshots
        try:
            yield
        finally:
            with unless_busy():
                if not is_taken(name):  # it failed
                    folders.erase(name)
                    if old and not folders.strangers(name):
                        folders.rename(old, name)
                elif old and not can_resume(name):
                    folders.hand_over(old, name)


def _old(name: str) -> str:
    return f"{name[:30]}-old"


def _require_own(name: str) -> None:
    if name in shipped_names():
        raise LmError("{name} ships with lmplay, and cannot be renamed or deleted", name=name)
    own_folder(name)
    if name not in own_names() and not is_training(name):
        raise LmError("you have no model named {name}", name=name)


def rename(name: str, new_name: str) -> None:
    _require_own(name)
    one_lock = new_name.casefold() == name.casefold()
    with claim(name), nullcontext() if one_lock else claim(new_name):
        _check_new(new_name, replacing=name * (new_name != name))
        if not is_taken(new_name):  # or else it is this model, on a disk that ignores case
            folders.erase(new_name)
        folders.rename(name, new_name)


def delete(name: str) -> str:
    """Gives a message if anything is left in its folder."""
    _require_own(name)
    with claim(name):
        folders.erase(name)
        if not (left := folders.strangers(name)):
            return ""
    return _(
        "Kept the files in the folder of {name} that lmplay did not write, such as {file}",
        name=name,
        file=left[0].name,
    )
