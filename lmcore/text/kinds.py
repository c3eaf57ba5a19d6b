"""The tokenizers by name."""

from lmcore.text.bpe import BpeTokenizer
from lmcore.text.lookup import CharTokenizer, LookupTokenizer, TermTokenizer, WordTokenizer
from lmcore.text.parts import AnyTokenizerKind
from lmcore.text.pictures import PixelTokenizer

type Kind = type[BpeTokenizer | LookupTokenizer | PixelTokenizer]

TOKENIZERS: dict[AnyTokenizerKind, Kind] = {
    "bpe": BpeTokenizer,
    "char": CharTokenizer,
    "word": WordTokenizer,
    "terms": TermTokenizer,
    "pixels": PixelTokenizer,
}
