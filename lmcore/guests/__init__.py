"""Guests: Hugging Face models, named `hf:ORGANISATION/MODEL` or `hf:FOLDER`.

This file imports nothing slow. The others need the optional `transformers` library.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from textwrap import shorten

lazy import huggingface_hub as hub

from lmcore.card import Card
from lmcore.errors import LmError, explain
from lmcore.language import _
from lmcore.models.config import Config
from lmcore.paths import user_path
lazy from lmcore.guests.checking import check_config, read_tokenizer

PREFIX = "hf:"
FAMILY = "guest"
# Never code, and never pickled weights, which can hold code.
_SMALL_FILES = ["*.json", "merges.txt", "tokenizer.model"]
_WEIGHTS = "model*.safetensors"
# All that is known before it is loaded.
UNOPENED = Card(
    family=FAMILY,
    config=Config(vocabulary=4),
    tokenizer="bpe",
    cut="stream",
    parameters=0,
    active_parameters=0,
)


def is_guest(name: str) -> bool:
    return name.startswith(PREFIX)


def fetch(name: str, download: bool = True) -> Path:
    """The guest's folder. A first download shows its progress on standard error."""
    if not find_spec("transformers"):
        raise LmError(
            '{name} needs the hf extra: run pip install ".[hf]" in lmplay\'s folder', name=name
        )
    source = name.removeprefix(PREFIX)
    if user_path(source).is_dir():
        return user_path(source)
    with refusing(name):
        with suppress(OSError, LmError):
            return _with_weights(source, offline=True)
        if not download:
            raise LmError("lmplay --model {name} downloads it", name=name)
        # The small files first: they show most of the models that we cannot run.
        check_config(_snapshot(source, ["config.json"]))
        read_tokenizer(_snapshot(source, _SMALL_FILES))
        return _with_weights(source, offline=False)


def _with_weights(source: str, offline: bool) -> Path:
    folder = _snapshot(source, [*_SMALL_FILES, _WEIGHTS], offline)
    if not any(folder.glob(_WEIGHTS)):
        raise LmError("it has no weights in the safetensors format")
    return folder


def _snapshot(source: str, files: list[str], offline: bool = False) -> Path:
    try:
        folder = hub.snapshot_download(
            source, allow_patterns=files, ignore_patterns=["*/*"], local_files_only=offline
        )
    except hub.errors.GatedRepoError:
        problem = _(
            "it is gated: ask for access at https://huggingface.co/{source}, "
            "then sign in with `hf auth login`",
            source=source,
        )
    except hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError:
        problem = _("no folder or public model has that name; a private one needs `hf auth login`")
    except hub.errors.LocalEntryNotFoundError:
        problem = _("it is not downloaded yet, and Hugging Face cannot be reached or refuses it")
    else:
        return Path(folder)
    raise LmError(problem)


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """A model from anywhere can fail in any way. Whichever it is becomes one line."""
    try:
        yield
    except Exception as error:
        problem = explain(error) if isinstance(error, LmError) else shorten(explain(error), 300)
        raise LmError("cannot open {name}: {problem}", name=name, problem=problem) from None
