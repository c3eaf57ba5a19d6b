"""The tokenizers by name."""

from lmcore.text.bpe import BpeTokenizer
from lmcore.text.lookup import CharTokenizer, WordTokenizer
from lmcore.text.parts import TokenizerKind

TOKENIZERS: dict[TokenizerKind, type[BpeTokenizer | CharTokenizer | WordTokenizer]] = {
    "bpe": BpeTokenizer,
    "char": CharTokenizer,
    "word": WordTokenizer,
}
