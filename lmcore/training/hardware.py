"""Which devices there are, and what they can do."""

import platform

import torch

from lmcore.errors import LmError
from lmcore.language import _

THREADS = min(torch.get_num_threads(), 8)  # our matrices are too small to keep more busy
# What torch raises when a device is out of memory, or lacks an operation or a type.
FAULTS = RuntimeError, TypeError


class Missing(LmError):
    pass


def devices(choice: str) -> list[str]:
    """The devices worth timing."""
    present = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.mps.is_available()}
    if choice == "auto":
        return [device for device in present if present[device]]
    if not present.get(choice):
        raise Missing(_("this machine has no {device} device that torch can use", device=choice))
    return [choice]


def has_bfloat16(device: str) -> bool:
    """With the instructions for it bfloat16 is much faster; without them, much slower."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def describe(device: str, threads: int, bfloat16: bool) -> str:
    used = _("{count} threads", count=threads) if threads > 1 else _("1 thread")
    cpu = f"{platform.machine()} CPU, {used}"
    where = {"cpu": cpu, "mps": "Apple MPS"}.get(device) or torch.cuda.get_device_name()
    return f"{where}, {'bfloat16' if bfloat16 else 'float32'}"
