"""Windows's and macOS's file systems, imitated from their documented behaviour."""

import errno
import io
import os
from pathlib import Path


def hold_open(monkeypatch, file, attempts=float("inf")):
    """As on Windows: an open file is not replaced or deleted, and no folder above it is moved.

    The other program lets go after so many attempts. Gives the list of those that were refused.
    """
    refused = []

    def guarded(real):
        def call(*paths, **options):
            if len(refused) < attempts and any(map(file.is_relative_to, paths)) and file.exists():
                refused.append(paths)
                error = PermissionError(errno.EACCES, "Access is denied", str(paths[0]))
                error.winerror = 5 if paths[1:] else 32
                raise error
            return real(*paths, **options)

        return call

    for name in "replace", "rename", "unlink":
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    return refused


def ignore_case(monkeypatch, root):
    """Under `root`, a name finds a file in any case, and a file keeps the case it was given."""
    listdir = os.listdir

    def stored(path):
        if isinstance(path, int) or root not in (path := Path(os.fsdecode(path))).parents:
            return path
        parent = stored(path.parent)
        try:
            names = [name for name in listdir(parent) if name.lower() == path.name.lower()]
        except OSError:
            names = []
        return parent / [*names, path.name][0]

    def folding(real):
        return lambda path, *more, **options: real(stored(path), *more, **options)

    def replace(path, to, real=os.replace):
        renames_itself = stored(path) == stored(to)
        real(
            stored(path), stored(Path(to).parent) / Path(to).name if renames_itself else stored(to)
        )

    for name in "stat", "lstat", "open", "scandir", "listdir", "mkdir", "rmdir", "unlink":
        monkeypatch.setattr(os, name, folding(getattr(os, name)))
    monkeypatch.setattr(io, "open", folding(io.open))
    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(os, "rename", replace)
