"""Opening a guest."""

from pathlib import Path

import torch
import transformers
from msgspec.structs import replace

from lmcore.bundle import Bundle
from lmcore.errors import LmError
from lmcore.guests import UNOPENED, refusing
from lmcore.guests.checking import check_config, read_tokenizer
from lmcore.guests.model import Guest


def load(folder: Path, name: str) -> Bundle:
    with refusing(name):
        check_config(folder)
        tokenizer = read_tokenizer(folder)
        theirs, report = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # the one that builds the attention matrix
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise LmError("it lacks some of the weights that predict the next token")
        model = Guest(theirs.eval(), tokenizer.specials)
        tokenizer.fit(model.config.vocabulary)
    total, active = model.parameter_counts()
    card = replace(UNOPENED, config=model.config, parameters=total, active_parameters=active)
    return Bundle(name, card, tokenizer, model)
