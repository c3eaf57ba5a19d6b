"""A Hugging Face tokenizer as one of ours. Its tokens are numbered after our three specials."""

import json
import re
from typing import Any

from transformers.convert_slow_tokenizer import bytes_to_unicode

from lmcore.errors import LmError
from lmcore.language import _
from lmcore.text.tokenizer import SPECIALS, Tokenizer

SHIFT = len(SPECIALS)


class GuestTokenizer(Tokenizer):
    kind = "bpe"
    cuts_anywhere = False

    def __init__(self, theirs: Any, size: int) -> None:
        self.theirs = theirs.backend_tokenizer
        self.theirs.encode_special_tokens = True  # a typed <|endoftext|> is only text
        decoder = json.dumps(json.loads(self.theirs.to_str())["decoder"], ensure_ascii=False)
        if "ByteLevel" not in decoder and "▁" not in decoder:
            raise LmError(_("its tokenizer does not keep spaces, so its words cannot be spelled"))
        bytes_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
        added = self.theirs.get_added_tokens_decoder()

        def spell(token: int) -> bytes:
            name = self.theirs.id_to_token(token) or ""
            if token in added:
                return b"" if added[token].special else name.encode()
            if "ByteLevel" in decoder:
                return bytes(bytes_of[letter] for letter in name)
            byte = re.fullmatch(r"<0x(..)>", name)
            return bytes.fromhex(byte[1]) if byte else name.replace("▁", " ").encode()

        self.pieces = [b""] * SHIFT + [spell(token) for token in range(size)]

    def encode(self, text: str) -> list[int]:
        return [token + SHIFT for token in self.theirs.encode(text, add_special_tokens=False).ids]

    def to_bytes(self) -> bytes:
        return self.theirs.to_str().encode()
