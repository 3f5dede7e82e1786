"""Choosing the device, the precision and the number of threads that networks run with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def best_device() -> torch.device:
    """Return the GPU, set to deterministic algorithms, or the CPU if there is no GPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    # cuBLAS repeats its results only with a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    # That mode would also write NaN over every new tensor, only to expose reads of unset memory.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return torch.device("cuda")


@contextmanager
def fastest_kernels(device: torch.device, enabled: bool) -> Iterator[None]:
    """Let a GPU use its fastest kernels, which add in any order and so do not repeat to the bit."""
    if not enabled or device.type != "cuda":
        yield
        return
    torch.use_deterministic_algorithms(False, warn_only=True)
    torch.backends.cudnn.benchmark = True
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.backends.cudnn.benchmark = False


def fits_on(device: torch.device, n_bytes: int) -> bool:
    """Return whether an array in main memory may be kept on the device for all of training."""
    if device.type != "cuda":
        return True
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return n_bytes < free_bytes / 3


def has_fast_bfloat16(device: torch.device) -> bool:
    """Return whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def compute_dtype(device: torch.device, is_compute_heavy: bool) -> torch.dtype:
    """Return bfloat16 for a heavy model on hardware that has it, and float32 otherwise."""
    return torch.bfloat16 if is_compute_heavy and has_fast_bfloat16(device) else torch.float32


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread, because sums round differently for each number of threads."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)
