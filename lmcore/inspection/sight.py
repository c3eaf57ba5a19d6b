"""Where the heads of a model that sees are looking.

L layers, H heads, F frames, P patches a frame.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from lmcore.errors import LmError
from lmcore.inference.reader import Reader
from lmcore.models.protocol import Classifier, Floats
from lmcore.text.pictures import Pixels, PixelTokenizer, as_tokens


@dataclass(frozen=True, eq=False)
class Looks:
    """The attention of one patch. ViT has a token of its own for the label, which is patch None."""

    patch: int | None
    across: int  # patches a side
    space: Floats  # (L, H, F, P); with divided attention, the other frames get nothing
    time: Floats | None  # (L, H, F), with divided attention
    backwards: Floats  # the labels' probabilities when the frames are played in reverse


@dataclass(frozen=True, eq=False)
class Sight:
    pixels: Pixels
    space: Floats  # (L, F, H, P, P) if attention is divided, and else (L, 1, H, all, all)
    time: Floats | None  # (L, P, H, F, F)
    across: int
    backwards: Floats

    def looks(self, frame: int = 0, patch: int | None = None) -> Looks:
        """By default ViT's own token, or in a clip the patch that has the most in it."""
        frames, patches = len(self.pixels), self.across**2
        own = self.space.shape[-1] % patches  # 1 for ViT's token, which comes first
        if patch is None and not own:
            blocks = self.pixels[frame].reshape(
                self.across, self.pixels.shape[1] // self.across, self.across, -1
            )
            patch = int(blocks.sum(axis=(1, 3)).argmax())
        if self.time is None:
            rows = self.space[:, 0, :, 0 if patch is None else own + frame * patches + patch, own:]
            space, time = rows.reshape(*rows.shape[:2], frames, patches), None
        else:
            space = self.space[:, frame, :, patch, None] * np.eye(frames)[frame, :, None]
            time = self.time[:, patch, :, frame]
        return Looks(patch, self.across, space, time, self.backwards)


def scores_a_layer(frames: int, patches: int) -> tuple[int, int]:
    """How many query-key pairs a head scores: with divided attention, and with joint."""
    return frames * patches * (frames + patches), (frames * patches) ** 2


def sight(reader: Reader, picture: str) -> Sight:
    """`picture` is a file's path, or the description of a clip."""
    tokenizer, config = reader.bundle.tokenizer, reader.model.config
    if not isinstance(tokenizer, PixelTokenizer):
        raise LmError("{name} does not take pictures", name=reader.bundle.name)
    tap = reader.recording("attention")
    model, pixels = cast(Classifier, reader.model), tokenizer.pixels(picture)
    (chances,) = model.classify([as_tokens(pixels)], tap)
    if len(pixels) > 1:
        (chances,) = model.classify([as_tokens(pixels[::-1])], reader.tap)

    def stacked(site: str) -> Floats:
        return np.stack([tap.sites[f"{n}.{site}"].value.numpy() for n in range(config.layers)])

    time = stacked("time.attention") if "0.time.attention" in tap.sites else None
    return Sight(pixels, stacked("attention"), time, tokenizer.side // config.patch, chances)
