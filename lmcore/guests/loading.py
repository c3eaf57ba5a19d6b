"""Opening a guest."""

from pathlib import Path

import torch
import transformers
from msgspec.structs import replace

from lmcore.bundle import Bundle
from lmcore.errors import LmError, explain
from lmcore.guests import UNOPENED
from lmcore.guests.model import Guest
from lmcore.guests.tokenizer import GuestTokenizer
from lmcore.language import _


def load(folder: Path, name: str) -> Bundle:
    transformers.logging.set_verbosity_error()  # it would write over the screen
    transformers.logging.disable_progress_bar()
    try:
        words = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        theirs, report = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # the one that builds the attention matrix
            output_loading_info=True,
        )
        if report["missing_keys"] or words.eos_token_id is None:
            raise LmError(_("it is not a model that predicts the next token"))
        begin = words.eos_token_id if words.bos_token_id is None else words.bos_token_id
        model = Guest(theirs.eval(), begin, words.eos_token_id)
        tokenizer = GuestTokenizer(words, theirs.config.vocab_size)
    except Exception as error:  # a folder from anywhere can fail in any way
        raise LmError(
            _("cannot open {name}: {problem}", name=name, problem=explain(error)[:200])
        ) from None
    total, active = model.parameter_counts()
    card = replace(UNOPENED, shape=model.shape, parameters=total, active_parameters=active)
    return Bundle(name, card, tokenizer, model)
