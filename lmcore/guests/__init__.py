"""Guests: Hugging Face models, named `hf:ORGANISATION/MODEL` or `hf:FOLDER`.

This file imports nothing slow. `loading.py` needs the optional `transformers` library.
"""

from importlib.util import find_spec
from pathlib import Path

from lmcore.card import Card
from lmcore.errors import LmError, explain
from lmcore.files import user_path
from lmcore.language import _
from lmcore.models.shape import Shape

PREFIX = "hf:"
FAMILY = "guest"
# Never code, and never pickled weights, which can hold code.
_FILES = ["*.json", "model*.safetensors", "merges.txt", "tokenizer.model"]
# All that is known before it is loaded.
UNOPENED = Card(
    family=FAMILY,
    shape=Shape(vocabulary=4),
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
            _('{name} needs the hf extra: run pip install ".[hf]" in lmplay\'s folder', name=name)
        )
    source = name.removeprefix(PREFIX)
    if user_path(source).is_dir():
        return user_path(source)
    from huggingface_hub import snapshot_download

    for offline in [True, False] if download else [True]:
        try:
            folder = snapshot_download(
                source, allow_patterns=_FILES, ignore_patterns=["*/*"], local_files_only=offline
            )
        except Exception as error:  # the hub's errors have no common class
            problem = (
                explain(error)[:160]
                if download
                else _("lmplay --model {name} downloads it", name=name)
            )
            continue
        if any(Path(folder).glob("*.safetensors")):
            return Path(folder)
        problem = _("it has no weights in the safetensors format")
    raise LmError(_("cannot get {name}: {problem}", name=name, problem=problem))
