"""Which devices there are, and setting up the process to train fast."""

import ctypes
import platform

import torch

from lmcore.errors import LmError
from lmcore.training.recipe import Device

MOST_THREADS = 8  # our matrices are too small to keep more busy
_DEFAULT_THREADS = min(torch.get_num_threads(), MOST_THREADS)


def devices(choice: Device) -> list[str]:
    """The devices worth timing."""
    present = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.mps.is_available()}
    if choice == "auto":
        return [device for device in present if present[device]]
    if not present[choice]:
        raise LmError(f"this machine has no {choice} device that torch can use")
    return [choice]


def has_bfloat16(device: str) -> bool:
    """With the instructions for it bfloat16 is much faster; without them, much slower."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def prepare_process(threads: int | None) -> None:
    torch.set_num_threads(threads or _DEFAULT_THREADS)
    if platform.libc_ver()[0] == "glibc":
        # By default every large tensor is given back to the system and faulted in again each step.
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 2**30)
        mallopt(mmap_threshold, 2**30)


def describe(device: str, bfloat16: bool) -> str:
    threads = torch.get_num_threads()
    where = {
        "cpu": f"{platform.machine()} CPU, {threads} thread{'s' * (threads > 1)}",
        "mps": "Apple MPS",
    }.get(device) or torch.cuda.get_device_name()
    return f"{where}, {'bfloat16' if bfloat16 else 'float32'}"
