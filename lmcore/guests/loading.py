"""Opening a guest."""

from pathlib import Path

import torch
import transformers
from msgspec.structs import replace

from lmcore.bundle import Bundle
from lmcore.errors import LmError
from lmcore.guests import UNOPENED, refusing
from lmcore.guests.checking import check_config, check_memory, read_tokenizer
from lmcore.guests.model import Guest, config_of, longest_text
from lmcore.guests.opened import OpenedGuest, can_be_opened
from lmcore.models.protocol import Model


def load(folder: Path, name: str, exact: bool = True) -> Bundle:
    """Unless it is `exact`, its matrices may be rounded to 16 bits, which is much faster."""
    with refusing(name):
        check_memory(check_config(folder))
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
        tokenizer.fit(theirs.get_output_embeddings().weight.shape[0], longest_text(theirs))
        model: Model
        if can_be_opened(theirs.config):
            config = config_of(theirs, len(tokenizer))
            model = OpenedGuest(theirs, config, tokenizer.specials, exact)
        else:
            model = Guest(theirs.eval(), tokenizer.specials)
    total, active = model.parameter_counts()
    card = replace(UNOPENED, config=model.config, parameters=total, active_parameters=active)
    return Bundle(name, card, tokenizer, model)
