"""Finding a guest's files: in a folder, in Hugging Face's cache, or by downloading them."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import TTLCache, cached
lazy import huggingface_hub as hub

from lmcore.errors import LmError
from lmcore.guests import PREFIX, refusing
from lmcore.guests.catalogue import CATALOGUE
from lmcore.language import _
from lmcore.paths import user_path
lazy from lmcore.guests.checking import check_config, check_memory, read_tokenizer

# Never code, and never pickled weights, which can hold code.
SMALL_FILES = ["*.json", "merges.txt", "vocab.txt", "tokenizer.model", "chat_template.jinja"]
WEIGHTS = "model*.safetensors"

# In a classroom, the only guests: the teacher's, by the names that the class knows them by.
offered: dict[str, Path] | None = None


class Offer(NamedTuple):
    size: int  # bytes still to download
    licence: str


def on_disk(name: str) -> Path | None:
    """Its folder, if that is here and whole. This never uses the network."""
    if offered is not None:
        return offered.get(name)
    source = name.removeprefix(PREFIX)
    with suppress(OSError, ValueError, LmError):
        if user_path(source).is_dir():
            return user_path(source)
        folder = _snapshot(source, [*SMALL_FILES, WEIGHTS], local_files_only=True)
        if _has_weights(Path(folder)):
            return Path(folder)
    return None


def listed(others: Iterable[str] = ()) -> list[str]:
    """The guests to choose from, those that are here first."""
    names = dict.fromkeys([*sorted(others), *CATALOGUE]) if offered is None else offered
    return sorted(names, key=lambda name: not on_disk(name))


def fetch(name: str, download: bool = True) -> Path:
    """The guest's folder. A first download shows its progress on standard error."""
    if folder := on_disk(name):
        return folder
    if offered is not None:
        raise LmError("no model is named {name}", name=name)
    if not download:
        with refusing(name):
            raise LmError("it is not downloaded; in the playground, a downloads it")
    look_up(name)
    return download_files(name)


def look_up(name: str) -> Offer:
    """What a download would take. It is refused if the disk has no room."""
    source = name.removeprefix(PREFIX)
    with refusing(name):
        files = _snapshot(source, [*SMALL_FILES, WEIGHTS], dry_run=True)
        if not any(fnmatch(file.filename, WEIGHTS) for file in files):
            raise LmError("it has no weights in the safetensors format")
        size = sum(file.file_size for file in files if file.will_download)
        cache = next(folder for folder in Path(files[0].local_path).parents if folder.exists())
        if size > (free := shutil.disk_usage(cache).free):
            sizes = {"size": size / 1e6, "free": free / 1e6}
            raise LmError("it takes {size:,.0f} MB, and the disk has {free:,.0f} MB free", **sizes)
    licence = ""
    with suppress(Exception):  # a mirror may not know, and a model need not say
        licence = str(hub.model_info(source).card_data["license"] or "")  # type: ignore[index]
    return Offer(size, licence)


def download_files(name: str, progress: Any = None) -> Path:
    """The small files come first, so that a model which cannot run here is refused before its
    weights come. `progress` is a class like tqdm."""
    source = name.removeprefix(PREFIX)
    with refusing(name):
        check_memory(config := check_config(Path(_snapshot(source, ["config.json"]))))
        folder = Path(_snapshot(source, SMALL_FILES))
        if config.model_type != "vit":
            read_tokenizer(folder)
        return Path(_snapshot(source, [WEIGHTS], tqdm_class=progress))


@cached(TTLCache(64, ttl=5))  # a screen asks at each drawing
def chats(name: str) -> bool:
    """Whether it is an instruction-tuned guest, which the app must know without loading it."""
    if name.startswith(PREFIX) and (folder := on_disk(name)):
        with suppress(OSError, ValueError):
            settings = json.loads((folder / "tokenizer_config.json").read_bytes())
            return bool(settings.get("chat_template")) or (folder / SMALL_FILES[-1]).exists()
    return False


def _has_weights(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return any(folder.glob(WEIGHTS))
    shards = json.loads(index.read_bytes()).get("weight_map", {}).values()
    return all((folder / shard).exists() for shard in set(shards))


def _snapshot(source: str, files: list[str], **how: Any) -> Any:
    try:
        return hub.snapshot_download(source, allow_patterns=files, ignore_patterns=["*/*"], **how)
    except hub.errors.GatedRepoError:
        problem = _(
            "it is gated: ask for access at https://huggingface.co/{source}, "
            "then sign in with `hf auth login`",
            source=source,
        )
    except hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError:
        problem = _("no folder or public model has that name; a private one needs `hf auth login`")
    except hub.errors.LocalEntryNotFoundError, hub.errors.DryRunError:
        problem = _("it is not downloaded yet, and Hugging Face cannot be reached or refuses it")
    raise LmError(problem)
