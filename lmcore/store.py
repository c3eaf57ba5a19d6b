"""Models by name: the shipped ones (`en/lstm`), a person's own, and their snapshots (`mine@40`)."""

import difflib
import os
import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from lmcore import folders, guests
from lmcore.card import CARD, Card, read_card
from lmcore.errors import LmError
from lmcore.folders import CHECKPOINT, SNAPSHOTS
from lmcore.guests import hub
from lmcore.language import _
from lmcore.models.registry import FAMILIES, MAIN_FAMILIES
from lmcore.paths import ASSETS, home, user_path
lazy from lmcore import bundle  # so that the app can draw before numpy is loaded
lazy from lmcore.guests.loading import load as load_guest

SHIPPED = user_path(os.environ.get("LMPLAY_SHIPPED") or ASSETS / "models")
DEMO = "demo"  # the folder of the lessons' small models
NAME = re.compile(r"\w([\w.-]{0,38}\w)?")
_FULL_NAME = re.compile(rf"(?:(?P<home>\d+)/)?(?P<name>{NAME.pattern})(?:@(?P<step>\d{{1,9}}))?")

# In a classroom, the folder of everyone's numbered homes. Then `7/mine` is the model `mine` of
# home 7, and no name is taken for a path or a download.
neighbours: Path | None = None


def own_folder(name: str) -> Path:
    if not NAME.fullmatch(name):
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
        raise LmError(
            "no models ship for {language}; there are {known}",
            language=language,
            known=", ".join(languages()),
        )
    return [f"{language}/{family}" for family in MAIN_FAMILIES]


@cache
def shipped_names() -> list[str]:
    names = [f"{language}/{family}" for language in languages() for family in FAMILIES]
    names += [f"{DEMO}/{folder.name}" for folder in sorted(SHIPPED.glob(f"{DEMO}/*"))]
    return [name for name in names if (SHIPPED / name / CARD).exists()]


def is_demo(name: str) -> bool:
    return name.startswith(f"{DEMO}/")


def own_names() -> list[str]:
    """The person's models, and runs that were cut off before they saved one."""
    places = folders.public("*"), folders.private("*")
    names = {folder.name for place in places for folder in place.parent.glob("*")}
    return sorted(name for name in names if NAME.fullmatch(name) and is_taken(name))


def is_taken(name: str) -> bool:
    return (own_folder(name) / CARD).exists() or can_resume(name)


def can_resume(name: str) -> bool:
    if not NAME.fullmatch(name):
        return False
    files = [folders.private(name) / CHECKPOINT, *folders.exposed_files(name)]
    return any(file.name == CHECKPOINT and file.exists() for file in files)


def backup_name(name: str) -> str:
    """What a model is called while a run replaces it, and after that run if it is killed."""
    return f"{name[:30]}-old"


def entrants(race: str) -> list[str]:
    return [f"{race}-{family}" for family in MAIN_FAMILIES]


def stopped_runs(name: str, race: bool = False) -> list[str]:
    """What resuming a name carries on: its own run, or else those of the race of that name."""
    return [name] if can_resume(name) and not race else list(filter(can_resume, entrants(name)))


def find(name: str, download: bool = True) -> Path:
    """A name's folder. Any other folder with a card can be given by its path."""
    if guests.is_guest(name):
        return hub.fetch(name, download)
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
    close = [own for own in own_names() if own.startswith(backup_name(name))]
    close += [shipped for shipped in shipped_names() if shipped.endswith(f"/{name}")]
    close += difflib.get_close_matches(name, shipped_names() + own_names(), n=1)
    hint = _("did you mean {name}?", name=close[0]) if close else _("`lmplay models` lists them")
    raise LmError("no model is named {name}; {hint}", name=name, hint=hint)


def load(name: str, download: bool = True, exact: bool = True) -> bundle.Bundle:
    folder = find(name, download)
    return load_guest(folder, name, exact) if guests.is_guest(name) else bundle.load(folder, name)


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
