"""A picture as a model's input. The text only says which picture; the model gets its pixels."""

import json
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
lazy from PIL import Image, ImageOps

from lmcore.errors import LmError, explain
from lmcore.limits import MAX_PIXELS
from lmcore.paths import user_path
from lmcore.text.clips import FRAMES, SIDE, draw_clip
from lmcore.text.tokenizer import SPECIALS, Tokenizer

type Pixels = NDArray[np.uint8]  # (frames, side, side, channels)

FORMATS = "PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"  # none runs another program
may_open_files = True  # not in a classroom, where they are the teacher's


class PixelTokenizer(Tokenizer):
    """A token for each level of brightness, from 0 to 255."""

    kind = "pixels"

    def __init__(self, saved: bytes) -> None:
        self.frames, self.side, self.channels = json.loads(saved)
        self.pieces = [b""] * len(SPECIALS) + [b" %d" % level for level in range(256)]

    @classmethod
    def learn(cls, _parts: list[str], _size: int) -> Self:
        return cls(json.dumps([FRAMES, SIDE, 1]).encode())

    def pixels(self, text: str) -> Pixels:
        """Of a file, or of the clip that the text describes."""
        clip = draw_clip(text)
        frames = self._read(text) if clip is None else [*map(Image.fromarray, clip)]
        mode, size = "L" if self.channels == 1 else "RGB", (self.side, self.side)
        fitted = [f.convert(mode).resize(size, Image.Resampling.BILINEAR) for f in frames]
        return np.array(fitted[: self.frames]).reshape(self.frames, *size, self.channels)

    def _read(self, text: str) -> list[Image.Image]:
        path = user_path(text.strip().strip("'\"")[:1000].replace("\0", ""))
        try:
            if not (may_open_files and path.is_file()):
                raise LmError("type a picture's path, or a shape and a way, such as “ring left”")
            with Image.open(path, formats=FORMATS) as picture:
                if picture.width * picture.height > MAX_PIXELS:
                    raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
                last = getattr(picture, "n_frames", 1) - 1 if self.frames > 1 else 0
                return [_frame(picture, n) for n in np.linspace(0, last, self.frames, dtype=int)]
        except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            problem = {"name": path.name, "problem": explain(error)}
            raise LmError("cannot read {name} as a picture: {problem}", **problem) from None

    def encode(self, text: str) -> list[int]:
        return list(self.encode_typed(text))

    def encode_typed(self, text: str) -> tuple[int, ...]:
        return as_tokens(self.pixels(text))  # never remembered, since a file may change

    def framed(self, tokens: Sequence[int], context: int) -> tuple[int, ...]:
        return tuple(tokens)

    def to_bytes(self) -> bytes:
        return json.dumps([self.frames, self.side, self.channels]).encode()


def as_tokens(pixels: Pixels) -> tuple[int, ...]:
    return tuple((pixels.ravel().astype(int) + len(SPECIALS)).tolist())


def _frame(picture: Image.Image, number: int) -> Image.Image:
    """As a viewer shows it: the right way up, and on white where it is clear."""
    picture.seek(int(number))
    upright = ImageOps.exif_transpose(picture)
    if upright.mode.startswith("I;16"):
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
