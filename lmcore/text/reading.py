"""Files and folders into text."""

import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
lazy import zipfile

lazy import chardet

from lmcore import errors
from lmcore.errors import LmError
from lmcore.language import _, later
from lmcore.limits import MAX_BYTES, MAX_FILES
from lmcore.text import documents
from lmcore.text.normal import nfc

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
ZIP = b"PK\3\4"  # how .docx, .epub and .xlsx files begin
UNREADABLE = later("{name} is binary, damaged, or in an unusual encoding; save it as UTF-8")


class NotText(LmError):
    """An empty, binary or damaged file: an error on its own, passed over in a folder."""


@dataclass(frozen=True)
class Text:
    name: str
    content: str
    encoding: str  # or the kind of document, such as "pdf"


def too_large(name: str) -> LmError:
    limit = MAX_BYTES // 10**6
    return LmError("{name} is over the limit of {limit} MB of text", name=name, limit=limit)


def cannot_read(name: str, error: Exception) -> str:
    problem = getattr(error, "strerror", None) or " ".join(str(error).split())
    return _("cannot read {name}: {problem}", name=name, problem=problem)


def decode(data: bytes, name: str, encoding: str | None = None) -> Text:
    """Bytes as text. Unless an encoding is given, a stray byte becomes U+FFFD."""
    if not encoding:
        if not (found := _encoding_of(data)):
            raise NotText(UNREADABLE, name=name)
        return _tidy(name, data.decode(found, errors="replace"), found)
    try:
        return _tidy(name, data.decode(encoding), encoding)
    except LookupError:
        raise LmError("{encoding} is not a known encoding", encoding=encoding) from None
    except UnicodeError as error:
        kind = NotText if b"\0" in data else LmError
        raise kind(f"{name} is not valid {encoding}: {error}") from None


def _encoding_of(data: bytes) -> str | None:
    """The detector rules an encoding out for one stray byte, and then reads Chinese as Greek."""
    as_utf8 = data.decode(errors="ignore").encode()
    strays, beyond_ascii = len(data) - len(as_utf8), len(as_utf8.translate(None, bytes(range(128))))
    if b"\0" not in data and beyond_ascii >= 10 * strays:
        return "utf-8"
    found = _detect(data)
    if found["confidence"] < 0.05 and len(data) > 1000:  # one half is without the stray byte
        middle = data.find(b"\n", len(data) // 2) + 1
        halves = [_detect(half) for half in (data[:middle], data[middle:]) if not half.isascii()]
        found = max([found, *halves], key=lambda guess: guess["confidence"])
    return found["encoding"]


def _detect(data: bytes) -> chardet.DetectionDict:
    # Among the encodings of old Macs and DOS, a few Western words would be misread.
    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    return chardet.detect(
        data, encoding_era=era, max_bytes=len(data), prefer_superset=True, compat_names=False
    )


def _tidy(name: str, content: str, encoding: str) -> Text:
    """With plain line ends, composed accents and no byte-order mark."""
    content = nfc(plain_line_ends(content.removeprefix("\ufeff")))
    if "\0" in content:
        raise NotText(UNREADABLE, name=name)
    if not content.strip():
        raise NotText(_("{name} is empty", name=name))
    return Text(name, content, encoding)


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> tuple[str, bytes]:
    """A name for messages, and the bytes. A file may be `.gz` or `.xz`; `-` is standard input."""
    name = "standard input" if str(path) == "-" else path.name if errors.discreet else str(path)
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise LmError(cannot_read(name, error)) from None
    if len(data) > MAX_BYTES:
        raise too_large(name)
    return name, data


def check_archive(data: bytes, name: str) -> None:
    """Refuse a zip archive that unpacks to more than the limit, or to more than it says."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise too_large(name)
            if archive.testzip():
                raise NotText(UNREADABLE, name=name)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise NotText(cannot_read(name, error)) from None


def read_file(path: Path, encoding: str | None = None) -> Text:
    """A text file, or the text of a document."""
    name, data = read_bytes(path)
    suffix = (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()
    if not (kind := documents.kind_of(data, suffix)):
        return decode(data, name, encoding)
    if data.startswith(ZIP):
        check_archive(data, name)
    try:
        if kind == "html":
            content = documents.text_of_html(decode(data, name, encoding).content)
        else:
            content = documents.text_of(data, kind)
    except (RuntimeError, ValueError) as error:
        raise NotText(cannot_read(name, error)) from None
    if not content:
        raise NotText(_("{name} holds no text; pictures of text cannot be read", name=name))
    return _tidy(name, content, kind)


def read_path(path: Path, encoding: str | None = None) -> tuple[list[Text], list[str]]:
    """A file, or the text files under a folder in name order; and those that were passed over."""
    if not path.is_dir():
        return [read_file(path, encoding)], []
    texts, skipped, size = [], [], 0
    for count, file in enumerate(_files_under(path), start=1):
        if count > MAX_FILES:
            raise LmError(
                "{path} holds more than the limit of {limit:,} files", path=path, limit=MAX_FILES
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
        raise LmError("{path} holds no text files", path=path)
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
