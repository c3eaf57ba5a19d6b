"""Opening a guest."""

import json
from pathlib import Path
from typing import Any

import torch
from msgspec.structs import replace

from lmcore.bundle import Bundle
from lmcore.errors import LmError
from lmcore.guests import UNOPENED, refusing
from lmcore.guests.checking import check_config, check_memory, class_of, read_tokenizer, task_of
from lmcore.guests.encoders import OpenedEncoder, OpenedVit
from lmcore.guests.model import Guest, config_of, longest_text
from lmcore.guests.opened import Opened, OpenedGuest, can_be_opened
from lmcore.models.protocol import Model
from lmcore.text.pictures import PixelTokenizer
from lmcore.text.tokenizer import Tokenizer


def load(folder: Path, name: str, exact: bool = True) -> Bundle:
    """Unless it is `exact`, its matrices may be rounded to 16 bits, which is much faster."""
    with refusing(name):
        check_memory(config := check_config(folder))
        theirs, report = class_of(config).from_pretrained(
            folder,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # the one that builds the attention matrix
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise LmError("it lacks some of the weights that make its guesses")
        labels = _labels(config) if "Classification" in task_of(config) else []
        opened = _seeing if config.model_type == "vit" else _reading
        tokenizer, model = opened(folder, theirs.eval(), len(labels), exact)
    total, active = model.parameter_counts()
    card = replace(UNOPENED, config=model.config, labels=labels, tokenizer=tokenizer.kind)
    return Bundle(name, replace(card, parameters=total, active_parameters=active), tokenizer, model)


def _labels(config: Any) -> list[str]:
    if config.num_labels < 2 or config.problem_type not in (None, "single_label_classification"):
        raise LmError("it gives scores, and not one label out of several")
    return [str(config.id2label[index]) for index in range(config.num_labels)]


def _reading(folder: Path, theirs: Any, labels: int, exact: bool) -> tuple[Tokenizer, Model]:
    tokenizer = read_tokenizer(folder)
    table = theirs.get_output_embeddings() or theirs.get_input_embeddings()
    tokenizer.fit(table.weight.shape[0], longest_text(theirs))
    config = config_of(theirs, len(tokenizer))
    if task_of(theirs.config):
        room = min(config.context, tokenizer.longest - 2)  # RoBERTa's positions begin at 2
        config = replace(config, causal=False, norm="post", labels=labels, context=room)
        return tokenizer, OpenedGuest(OpenedEncoder(theirs, config, tokenizer.specials), exact)
    if can_be_opened(theirs.config):
        return tokenizer, OpenedGuest(Opened(theirs, config, tokenizer.specials), exact)
    return tokenizer, Guest(theirs, tokenizer.specials)


def _seeing(folder: Path, theirs: Any, labels: int, exact: bool) -> tuple[Tokenizer, Model]:
    sizes, given = theirs.config, json.loads((folder / "preprocessor_config.json").read_bytes())
    tokenizer = PixelTokenizer(json.dumps([1, sizes.image_size, sizes.num_channels]).encode())
    config = replace(
        config_of(theirs, len(tokenizer)),
        causal=False,
        labels=labels,
        patch=sizes.patch_size,
        context=sizes.image_size**2 * sizes.num_channels,
    )
    network = OpenedVit(theirs, config, given["image_mean"], given["image_std"])
    return tokenizer, OpenedGuest(network, exact)
