"""Where networks run, and in which precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # cuBLAS repeats its results only with a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")


@contextmanager
def fastest_kernels(device: torch.device, are_wanted: bool) -> Iterator[None]:
    """On a GPU they add in any order, so that training with them does not repeat to the bit."""

    def choose(are_used: bool) -> None:
        if are_wanted and device.type == "cuda":
            torch.use_deterministic_algorithms(not are_used, warn_only=True)
            torch.backends.cudnn.benchmark = are_used

    choose(True)
    try:
        yield
    finally:
        choose(False)


def fits_on(device: torch.device, size: int) -> bool:
    return device.type != "cuda" or size < torch.cuda.mem_get_info(device)[0] / 3


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def working_type(device: torch.device, is_heavy: bool) -> torch.dtype:
    return torch.bfloat16 if is_heavy and has_fast_bfloat16(device) else torch.float32


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums split over threads round differently for each thread count; one thread never does."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
