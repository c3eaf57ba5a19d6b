"""Storing weights in fewer bits. Only matrices are rounded; models always compute in 32 bits."""

import numpy as np

from lmcore.models.protocol import Floats, Tensors

SCALE = ".scale"


def shrink(tensors: Tensors, bits: int) -> Tensors:
    stored = dict(tensors)
    for name, weights in tensors.items():
        if bits == 32 or weights.dtype != np.float32 or weights.ndim != 2:
            continue
        # Each row has its own scale, so that one large row does not coarsen the others.
        scale = np.abs(weights).max(axis=1, keepdims=True).clip(min=1e-30) / 127
        stored[name + SCALE] = scale
        scaled = weights / scale
        stored[name] = scaled.round().astype(np.int8) if bits == 8 else scaled.astype(np.float16)
    return stored


def expand(stored: Tensors) -> Tensors:
    return {
        name: _scaled(values, stored[name + SCALE]) if name + SCALE in stored else values
        for name, values in stored.items()
        if not name.endswith(SCALE)
    }


def _scaled(values: Floats, scale: Floats) -> Floats:
    weights: Floats = (values * scale).astype(np.float32, copy=False)
    if values.dtype != np.int8:
        return weights
    # Eight bits lose next to nothing in the eleven of a 16-bit float, which `linear` reads faster.
    return ((weights.view(np.int32) + 2**12) & -(2**13)).view(np.float32)
