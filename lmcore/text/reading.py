"""Files and folders into text."""

import gzip
import lzma
import sys
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from lmcore import errors
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.limits import MAX_BYTES, MAX_FILES

# Given every encoding to choose from, the detector takes Windows-1252 for its neighbours.
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
UNREADABLE = later("{name} is binary, damaged, or in an unusual encoding; save it as UTF-8")


class NotText(LmError):
    """An empty or binary file: an error on its own, passed over in a folder."""


@dataclass(frozen=True)
class Text:
    name: str
    content: str
    encoding: str


def too_large(name: str) -> LmError:
    return LmError(
        _("{name} is over the limit of {limit} MB of text", name=name, limit=MAX_BYTES // 10**6)
    )


def decode(data: bytes, name: str, encoding: str | None = None) -> Text:
    """Bytes as text, with plain line ends, composed accents and no byte-order mark."""
    if encoding:
        try:
            content = data.decode(encoding)
        except LookupError:
            raise LmError(f"{encoding} is not a known encoding") from None
        except UnicodeError as error:
            kind = NotText if b"\0" in data else LmError
            raise kind(f"{name} is not valid {encoding}: {error}") from None
    else:
        match = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS).best()
        if match is None:
            raise NotText(_(UNREADABLE, name=name))
        content, encoding = str(match), match.encoding.replace("_", "-")
    content = unicodedata.normalize("NFC", plain_line_ends(content.removeprefix("\ufeff")))
    if "\0" in content:
        raise NotText(_(UNREADABLE, name=name))
    if not content.strip():
        raise NotText(_("{name} is empty", name=name))
    return Text(name, content, encoding)


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_file(path: Path, encoding: str | None = None) -> Text:
    """One file, which may be `.gz` or `.xz`; `-` is standard input."""
    name = "standard input" if str(path) == "-" else path.name if errors.discreet else str(path)
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise LmError(
            _(
                "cannot read {name}: {problem}",
                name=name,
                problem=getattr(error, "strerror", None) or error,
            )
        ) from None
    if len(data) > MAX_BYTES:
        raise too_large(name)
    return decode(data, name, encoding)


def read_path(path: Path, encoding: str | None = None) -> tuple[list[Text], list[str]]:
    """A file, or the text files under a folder in name order; and those that were passed over."""
    if not path.is_dir():
        return [read_file(path, encoding)], []
    texts, skipped, size = [], [], 0
    for count, file in enumerate(_files_under(path), start=1):
        if count > MAX_FILES:
            raise LmError(
                _("{path} holds more than the limit of {limit:,} files", path=path, limit=MAX_FILES)
            )
        try:
            texts.append(read_file(file, encoding))
        except NotText:
            skipped.append(file.name)
            continue
        size += len(texts[-1].content)
        if size > MAX_BYTES:
            raise too_large(str(path))
    if not texts:
        raise LmError(_("{path} holds no text files", path=path))
    return texts, skipped


def _files_under(folder: Path) -> Iterator[Path]:
    # Hidden files and links are left out: a model can repeat a secret that it was trained on.
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.is_symlink():
            continue
        if path.is_dir():
            yield from _files_under(path)
        elif path.is_file():
            yield path
