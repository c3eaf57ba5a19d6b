"""A Hugging Face tokenizer as one of ours. Its tokens are numbered after our three specials."""

import json
import re
from collections.abc import Sequence
from typing import Any

import jinja2
from transformers.convert_slow_tokenizer import bytes_to_unicode

from lmcore.errors import LmError
from lmcore.guests.numbering import SHIFT
from lmcore.text.tokenizer import END, GAP, START, UNKNOWN, Tokenizer

WORD_JOINER = "\u2060"  # it has no width


class GuestTokenizer(Tokenizer):
    kind = "bpe"
    cuts_anywhere, shift = False, SHIFT

    def __init__(self, theirs: Any) -> None:
        if not hasattr(theirs, "backend_tokenizer"):
            raise LmError("its tokenizer is not of the tokenizers library, so we cannot read it")
        self.theirs = theirs.backend_tokenizer
        self.theirs.encode_special_tokens = True  # a typed <|endoftext|> is only text
        self.theirs.no_truncation()  # both can be saved with a tokenizer
        self.theirs.no_padding()
        saved = json.loads(self.theirs.to_str())
        self.merges_bytes = "ByteLevel" in json.dumps([saved["pre_tokenizer"], saved["decoder"]])
        self.pieces = [b""] * SHIFT + _pieces(self.theirs, self.merges_bytes)
        self.has_merges = saved["model"]["type"] == "BPE"
        if saved["model"]["type"] == "WordPiece":  # it marks the pieces that have no space before
            self.pieces = [p[2:] if p[:2] == b"##" else p and b" " + p for p in self.pieces]
        self.specials = self.specials_of(theirs)
        if not self.encode("a"):
            raise LmError("its tokenizer's files are missing")
        if self.decode(self.encode("a a")).lstrip() != "a a":
            raise LmError("its tokenizer does not keep spaces, so its words cannot be spelled")
        if self.specials[END] is None:
            raise LmError("its tokenizer has no token for the end of a text")
        self.template = theirs.apply_chat_template if theirs.chat_template else None
        added = self.theirs.get_added_tokens_decoder().items() if self.template else ()
        self.names = {self._ours(n): token.content for n, token in added if token.special}

    def specials_of(self, theirs: Any) -> dict[int, int]:
        """Their numbers for our specials. Many use one token for all three."""
        begin, end, unknown = theirs.bos_token_id, theirs.eos_token_id, theirs.unk_token_id
        specials = {START: end if begin is None else begin, END: end}
        return specials if unknown in (None, begin, end) else specials | {UNKNOWN: unknown}

    def fit(self, size: int, longest: int) -> None:
        """A model may have more outputs than its tokenizer has tokens, or fewer."""
        self.longest = longest
        self.pieces = (self.pieces + [b""] * size)[: size + SHIFT]
        if self.specials.get(UNKNOWN, 0) >= size:
            self.specials = {ours: self.specials[ours] for ours in (START, END)}

    def encode(self, text: str) -> list[int]:
        ids = self.theirs.encode(text, add_special_tokens=False).ids
        unknown, known = self.specials.get(UNKNOWN), len(self) - SHIFT
        return [UNKNOWN if token == unknown or token >= known else token + SHIFT for token in ids]

    def encode_prompt(self, text: str) -> list[int]:
        """In a chat model's prompt, and nowhere else, a special token's name is that token."""
        if not any(name in text for name in self.names.values()):
            return self.encode(text)
        self.theirs.encode_special_tokens = False
        try:
            tokens = map(self._ours, self.theirs.encode(text, add_special_tokens=False).ids)
            return [token if token < len(self) else UNKNOWN for token in tokens]
        finally:
            self.theirs.encode_special_tokens = True

    def conversation(self, turns: Sequence[tuple[str, str]]) -> str:
        if not self.template:
            return super().conversation(turns)
        messages = [{"role": role, "content": self._as_text(text)} for role, text in turns]
        try:  # transformers runs the template in Jinja's sandbox
            return self.template(messages, tokenize=False, add_generation_prompt=True)
        except jinja2.TemplateError as error:
            raise LmError("its chat template refuses this: {problem}", problem=error) from None

    def _as_text(self, text: str) -> str:
        """So that a message or a document cannot end its own turn."""
        for name in self.names.values():
            text = text.replace(name, name[:1] + WORD_JOINER + name[1:])
        return text

    def _ours(self, theirs: int) -> int:
        return END if theirs == self.specials[END] else theirs + SHIFT

    def to_bytes(self) -> bytes:
        return self.theirs.to_str().encode()


class EncoderTokenizer(GuestTokenizer):
    """BERT's `[CLS]`, `[SEP]` and `[MASK]` are our `<s>`, `</s>` and gap."""

    def specials_of(self, theirs: Any) -> dict[int, int]:
        specials = {START: theirs.cls_token_id, END: theirs.sep_token_id, GAP: theirs.mask_token_id}
        if None in specials.values():
            raise LmError("its tokenizer has no token for a gap, a start or an end")
        if theirs.unk_token_id is not None:
            self.pieces[SHIFT + theirs.unk_token_id] = " \ufffd".encode()
        return specials

    def framed(self, tokens: Sequence[int], context: int) -> tuple[int, ...]:
        return START, *tokens[: context - 2], END


def _pieces(theirs: Any, in_letters: bool) -> list[bytes]:
    """GPT-2's kind writes each byte as a letter. Llama's has `▁` for a space and `<0xE5>`."""
    bytes_of = {letter: bytes([byte]) for byte, letter in bytes_to_unicode().items()}
    added = theirs.get_added_tokens_decoder()

    def spell(token: int) -> bytes:
        name = theirs.id_to_token(token) or ""
        if token in added and added[token].special:
            return b""
        if in_letters:
            plain = token in added or not bytes_of.keys() >= set(name)
            return name.encode() if plain else b"".join(map(bytes_of.__getitem__, name))
        byte = re.fullmatch(r"<0x([0-9A-F]{2})>", name)
        return bytes.fromhex(byte[1]) if byte else name.replace("▁", " ").encode()

    return [spell(token) for token in range(max(theirs.get_vocab().values(), default=-1) + 1)]
