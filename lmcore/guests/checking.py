"""What a guest's small files say about whether we can run it, before its weights are fetched."""

import json
import re
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers

from lmcore.errors import LmError
from lmcore.guests.tokenizer import EncoderTokenizer, GuestTokenizer

ENCODERS = "bert", "distilbert", "roberta", "xlm-roberta"
BYTES_A_PARAMETER = 7  # 4 for itself, 2 for its packed copy, and some to work in

transformers.logging.set_verbosity_error()  # it would write over the screen
transformers.logging.disable_progress_bar()


def check_config(folder: Path) -> Any:
    if not (folder / "config.json").is_file():
        raise LmError("it has no config.json, so it is not a model of the transformers library")
    kind = json.loads((folder / "config.json").read_bytes()).get("model_type")
    if kind not in transformers.CONFIG_MAPPING:
        raise LmError(
            "transformers has no architecture {kind}, and a model's own code is never run",
            kind=kind,
        )
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise LmError("it is an encoder-decoder, which turns one text into another")
    if task_of(config):
        return config
    # transformers would load these as causal models, and they would see the answer.
    is_decoder = getattr(config, "is_decoder", False)
    if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not is_decoder:
        raise LmError("of the masked models, only BERT, DistilBERT and RoBERTa can be opened")
    retrained = re.search("Classification|QuestionAnswering", str(config.architectures))
    if retrained or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise LmError("it is not a model that predicts the next token")
    return config


def task_of(config: Any) -> str:
    """For an encoder that we can open, how transformers' class for it ends. Otherwise empty."""
    if config.model_type == "vit":
        return "ImageClassification"
    if config.model_type not in ENCODERS or getattr(config, "is_decoder", False):
        return ""
    if re.search("TokenClassification|QuestionAnswering|MultipleChoice", str(config.architectures)):
        raise LmError("it labels parts of a text, and only a whole text's label can be shown")
    return "SequenceClassification" if "SequenceC" in str(config.architectures) else "MaskedLM"


def class_of(config: Any) -> Any:
    return getattr(transformers, f"AutoModelFor{task_of(config) or 'CausalLM'}")


def check_memory(config: Any) -> None:
    """Its parameters are counted on torch's meta device, where they take no memory."""
    with torch.device("meta"):
        empty = class_of(config).from_config(config, trust_remote_code=False)
    needed, free = BYTES_A_PARAMETER * empty.num_parameters(), psutil.virtual_memory().available
    if needed > free:
        sizes = {"needed": needed / 1e9, "free": free / 1e9}
        raise LmError("it needs {needed:,.1f} GB of memory, and {free:,.1f} GB is free", **sizes)


def read_tokenizer(folder: Path) -> GuestTokenizer:
    theirs = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return (EncoderTokenizer if task_of(check_config(folder)) else GuestTokenizer)(theirs)
