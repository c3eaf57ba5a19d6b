"""Making, renaming and deleting a person's models, each under a lock on its name."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

lazy import filelock

from lmcore import folders, migration, store
from lmcore.errors import LmError
from lmcore.files import check_portable, unless_busy
from lmcore.language import _
from lmcore.store import is_taken, own_folder, own_names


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
    """Claiming a name migrates its folder."""
    for name in own_names():
        if migration.is_due(name):
            with suppress(LmError, OSError), claim(name):  # one that is in use or read-only waits
                pass


def is_training(name: str) -> bool:
    try:
        with claim(name):
            return False
    except (LmError, OSError) as error:
        return isinstance(error, LmError) and bool(store.NAME.fullmatch(name))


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
    if not is_taken(name) and (found := folders.foreign_files(name)):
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
        return name.casefold() not in used and not folders.foreign_files(own_folder(name).name)

    number, name = 1, stem
    while not all(is_free(name + suffix) for suffix in suffixes):
        number += 1
        name = f"{stem}-{number}"
    return name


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
    old = free_name(store.backup_name(name)) if is_taken(name) else ""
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
                    if old and not folders.foreign_files(name):
                        folders.rename(old, name)
                elif old and not store.can_resume(name):
                    folders.hand_over(old, name)


def _require_own(name: str) -> None:
    if name in store.shipped_names():
        raise LmError("{name} ships with lmplay, and cannot be renamed or deleted", name=name)
    own_folder(name)
    if name not in own_names() and not is_training(name):
        raise LmError("you have no model named {name}", name=name)


def rename(name: str, new_name: str) -> None:
    _require_own(name)
    one_lock = new_name.casefold() == name.casefold()
    with claim(name), nullcontext() if one_lock else claim(new_name):
        _check_new(new_name, replacing="" if new_name == name else name)
        if not is_taken(new_name):  # or else it is this model, on a disk that ignores case
            folders.erase(new_name)
        folders.rename(name, new_name)


def delete(name: str) -> str:
    """Gives a message if anything is left in its folder."""
    _require_own(name)
    with claim(name):
        folders.erase(name)
        if not (left := folders.foreign_files(name)):
            return ""
    return _(
        "Kept the files in the folder of {name} that lmplay did not write, such as {file}",
        name=name,
        file=left[0].name,
    )
