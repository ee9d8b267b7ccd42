"""What the trainer finds out about the machine that it runs on, and sets up there."""

import ctypes
import ipaddress
import os
import socket
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch

DEVICES, ROUTES = Path("/dev"), Path("/proc/net/route")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def sign_of_gpus() -> str | None:
    """What shows that this job was given GPUs, whether or not torch can use them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"):
        if os.environ.get(name):
            return f"{name} is {os.environ[name]}"
    return next((f"{path} exists" for path in sorted(DEVICES.glob("nvidia[0-9]*"))), None)


def why_no_gpu() -> str:
    if not torch.version.cuda:
        return f"torch {torch.__version__} was built without CUDA"
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "the driver's libcuda.so.1 was not found; add its folder to LD_LIBRARY_PATH"
    return f"the driver may be too old for CUDA {torch.version.cuda}; see nvidia-smi"


def cpu_has_bfloat16() -> bool:
    """Elsewhere torch emulates it, more slowly than float32."""
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


@cache
def keep_freed_memory() -> None:
    """Or glibc hands large tensors back to the kernel, and every step faults their pages in."""
    with suppress(AttributeError):  # other C libraries
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def interface_for_gloo() -> str | None:
    """gloo tells its peers the address of the host name, which Debian maps to 127.0.1.1.

    If so, and the job spans machines, this is the interface of the default route.
    """
    spans_machines = os.environ.get("LOCAL_WORLD_SIZE") not in (None, os.environ["WORLD_SIZE"])
    is_local = os.environ.get("MASTER_ADDR", "").startswith(("127.", "localhost", "::1"))
    if sys.platform != "linux" or not spans_machines or is_local or not _is_host_loopback():
        return None
    routes = [line.split() for line in ROUTES.read_text().splitlines()[1:]]
    return min(routes, key=lambda route: route[1] != "00000000", default=[None])[0]


def _is_host_loopback() -> bool:
    try:
        return ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback
    except OSError:  # gloo then falls back on loopback too
        return True
